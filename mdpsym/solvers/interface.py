"""What every solver answers, whatever the size of the chain and whichever the learner."""

from collections.abc import Iterator
from typing import Protocol

from mdpsym.arrays import Floats
from mdpsym.theory.margin import Margin
from mdpsym.theory.peak import Peak
from mdpsym.theory.witness import Candidate


class Solver(Protocol):
    """Errors cover the analysed states. An answer is S-orthogonal to the errors in the columns of `avoid`."""

    def margin(self, *, prove: bool = True) -> Margin:
        """Without `prove`, the verdict may be only the sign of an estimate, with no evidence."""

    def fastest_witness(self, avoid: Floats | None = None) -> Candidate | None:
        """None if no error that floats can hold raises E."""

    def peak(self, avoid: Floats | None = None) -> Peak:
        """The largest E(t)/E(0), its time, and the error that starts it."""

    def course(self, error: Floats) -> Iterator[Floats]:
        """E as expected TD runs from this error, in batches, densely enough to show its hills."""

    def evaluate(self, error: Floats) -> Candidate:
        """This error's own figures."""
