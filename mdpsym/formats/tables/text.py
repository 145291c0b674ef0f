"""CSV, TSV and other text tables."""

import re

from mdpsym.formats.file import File
from mdpsym.formats.raw import RawModel
from mdpsym.formats.tables.beside import successors
from mdpsym.formats.tables.matrix import read_matrix
from mdpsym.formats.tables.table import Table, split_table
from mdpsym.formats.tables.transition_list import column_name, is_list, read_list
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    table = load(file)
    # `numpy.savetxt` writes its header as a comment.
    commented = re.match(r"(?:#[^\n]*\n)*#([^\n]*\n)(?!#)", file.text[:4096])
    if (
        commented
        and column_name(re.split(r"[\s,;]", commented[1].strip())[0])
        and not any(map(table.is_word, table.first[1]))
    ):
        headed = split_table(file.text[: commented.start(1) - 1] + file.text[commented.start(1) :])
        table = headed if all(map(column_name, headed.first[1])) and is_list(headed) else table
    return read_table(table, options)


def load(file: File) -> Table:
    # Excel takes a first line such as `sep=;` as naming the separator.
    if file.text[:4].lower() == "sep=" and file.text[4:6] in ("\t\n", ";\n", ",\n", "|\n"):
        return split_table(file.text[5:], file.text[4])
    return split_table(file.text)


def read_table(table: Table, options: Options) -> RawModel:
    if options.get("input_format") == "successors":
        return successors(table)
    return read_list(table) if is_list(table) else read_matrix(table)
