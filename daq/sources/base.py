"""The one interface that every source of samples has."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...schemas import InstrumentError, RecordingHeader

if TYPE_CHECKING:  # Whoever only loads a rig need not wait for NumPy.
    from numpy.typing import NDArray


class Block(NamedTuple):
    codes: "NDArray[Any]"
    """(channels, samples) in the header's dtype. The source never touches it again."""
    start_ns: int | None = None
    """The UTC time of the first sample if it follows a gap or is the very first; else None."""


class SamplesLostError(InstrumentError):
    """A fault that cost samples but that the source may get over, such as an overflow."""


class Source(Protocol):
    """An opened instrument. One thread reads from it and then closes it."""

    header: RecordingHeader
    """With the rate and the scaling that the instrument reports, not those asked for."""

    def read(self) -> Block | None:
        """Wait for the next block, about a tenth of a second's worth; return None when there are no more.

        After `SamplesLostError`, reading again restarts the acquisition with a new segment. Any other
        `InstrumentError` is final.
        """
        ...

    def close(self) -> None: ...
