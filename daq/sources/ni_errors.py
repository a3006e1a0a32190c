"""NI-DAQmx's errors as sentences with a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from nidaqmx import errors

from ...schemas import InstrumentError
from .base import SamplesLostError

_OVERFLOW = "overflowed, so samples were lost; lower the rate, or close other programs"
_SILENT = "stopped sending samples; check its cable and power"
_GONE = "is unplugged or unreachable; check its cable and power, and that `nilmlab devices` lists it"
_RESERVED = "is reserved by another program; close NI MAX's test panel or the other recorder"

# What a restart may mend.
_PASSING = {
    **dict.fromkeys((-200279, -200222, -200361, -200010, -200714), _OVERFLOW),
    **dict.fromkeys((-200284, -200474), _SILENT),
    **dict.fromkeys((-88705, -88708, -88709, -88710, -201003, -50405, -201390, -200220), _GONE),
}
_LASTING = {
    **dict.fromkeys((-50103, -200022), _RESERVED),
    **dict.fromkeys((-200019, -200081), "cannot sample these channels so fast; lower sample_rate_hz in the rig"),
    -200170: "has no such input; take the port's name from `nilmlab devices`",
    -200431: 'cannot measure this; set reads = "amperes" on a current module, and on no other',
    -200077: "does not support a value in the rig; check the range, the terminals and the rate",
}


@contextmanager
def explained(place: str, *, reading: bool = False) -> Iterator[None]:
    """Turn the driver's errors at `place` into ours. While `reading`, any of them is worth a restart."""
    try:
        yield
    except errors.DaqError as error:
        code = error.error_code
        reason = _PASSING.get(code) or _LASTING.get(code) or f"failed: {str(error).splitlines()[0].rstrip('.')}"
        kind = SamplesLostError if reading or code in _PASSING else InstrumentError
        raise kind(f"{place} {reason} (NI-DAQmx error {code}).") from error
    except errors.RpcError as error:
        raise SamplesLostError(
            f"The NI gRPC Device Server of {place} does not answer; check that it runs, and grpc_server in the rig."
        ) from error
    except errors.Error as error:
        raise InstrumentError(
            "The NI-DAQmx driver is not installed, and exists only for Windows and Linux; "
            "install it with: python -m nidaqmx installdriver"
        ) from error
