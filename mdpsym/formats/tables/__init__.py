"""Tables of text or workbook cells: as a matrix, a transition list, a log, or data beside a model."""
