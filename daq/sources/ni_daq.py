"""NI-DAQmx devices: all channels in one continuous, hardware-timed task."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import nidaqmx
import numpy as np
from nidaqmx import errors
from nidaqmx.constants import AcquisitionType, DataJustification, DigitalWidthUnits, TaskMode, TerminalConfiguration
from nidaqmx.errors import DaqError, Error
from nidaqmx.stream_readers import AnalogMultiChannelReader, AnalogUnscaledReader
from nidaqmx.task.channels import AIChannel

from ...schemas import Calibration, InstrumentError, MissingExtraError, RecordingHeader
from ...schemas.rig import NiDaqSettings, NiInput
from .base import Block, RestartingSource, SamplesLostError

_BLOCK_S = 0.1
_BUFFER_S = 10  # The driver's own choice holds only 0.1 s at 1 MS/s.
_READ_TIMEOUT_S = 2.0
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


class NiDaqSource(RestartingSource):
    def __init__(self, settings: NiDaqSettings) -> None:
        self._settings = settings
        self._place = " with ".join(dict.fromkeys(wired.device for wired in settings.channels))
        self._resources = ExitStack()
        super().__init__()

    def close(self) -> None:
        with suppress(Error):  # An unplugged device cannot be told to stop.
            self._resources.close()

    def _connect(self) -> RecordingHeader:
        inputs = self._settings.channels
        with explained(self._place):
            self._task = task = self._resources.enter_context(nidaqmx.Task(grpc_options=self._grpc_options()))
            channels = [_add_channel(task, wired) for wired in inputs]
            task.timing.cfg_samp_clk_timing(self._settings.sample_rate_hz, sample_mode=AcquisitionType.CONTINUOUS)
            rate = float(task.timing.samp_clk_rate)
            task.in_stream.input_buf_size = round(_BUFFER_S / _BLOCK_S) * _block_samples(rate)
            task.control(TaskMode.TASK_COMMIT)  # Claims the device now, before a recording is begun.
            dtype, scalings = _scalings(channels)
            delays_s = np.add(_scan_delays_s(task, inputs), _filter_delays_s(channels, rate)).tolist()
            return RecordingHeader(
                sample_rate_hz=rate,
                channels=tuple(
                    wired.channel(**scaling, calibration=Calibration(delay_s=delay_s))
                    for wired, scaling, delay_s in zip(inputs, scalings, delays_s, strict=True)
                ),
                dtype=dtype,
                simulated=any(device.is_simulated for device in task.devices),
                source={"instrument": ", ".join(device.product_type for device in task.devices)},
            )

    def _acquire(self) -> Iterator[Block]:
        stream, dtype = self._task.in_stream, self.header.dtype
        read = {
            "int16": AnalogUnscaledReader(stream).read_int16,
            "int32": AnalogUnscaledReader(stream).read_int32,
            "float64": AnalogMultiChannelReader(stream).read_many_sample,
        }[dtype]
        samples = _block_samples(self.header.sample_rate_hz)
        with explained(self._place):
            self._task.start()
        start_ns = time.time_ns()
        while True:
            codes = np.empty((len(self.header.channels), samples), dtype)
            # What a failed read got is left to the gap: its layout in the array differs between transports.
            with explained(self._place, reading=True):
                read(codes, samples, _READ_TIMEOUT_S)
            yield Block(codes, start_ns)
            start_ns = None

    def _grpc_options(self) -> nidaqmx.GrpcSessionOptions | None:
        if self._settings.grpc_server is None:
            return None
        if not find_spec("grpc") or not find_spec("session_pb2"):
            raise MissingExtraError('The rig\'s grpc_server needs more packages; run: pip install "nidaqmx[grpc]"')
        from .ni_grpc import open_channel

        channel = self._resources.enter_context(open_channel(self._settings.grpc_server))
        return nidaqmx.GrpcSessionOptions(channel, session_name="")


def _block_samples(rate: float) -> int:
    return round(rate * _BLOCK_S)


def _add_channel(task: nidaqmx.Task, wired: NiInput) -> AIChannel:
    channels = task.ai_channels
    add = channels.add_ai_current_chan if wired.reads == "amperes" else channels.add_ai_voltage_chan
    terminals = TerminalConfiguration[wired.terminals.upper()]
    with explained(wired.port):
        return add(wired.port, terminal_config=terminals, min_val=-wired.range, max_val=wired.range)


def _scalings(channels: Sequence[AIChannel]) -> tuple[Any, list[dict[str, Any]]]:
    """Return the type to read, and each channel's polynomial and range of codes."""
    scalings = []
    for channel in channels:
        bits, width = round(channel.ai_resolution), channel.ai_raw_samp_size
        step = 2 ** (width - bits) if channel.ai_raw_samp_justification == DataJustification.LEFT else 1
        code_range = (-(2 ** (bits - 1)) * step, (2 ** (bits - 1) - 1) * step)
        polynomial = channel.ai_dev_scaling_coeff
        # NI does not promise that a current module's polynomial gives amperes. Where the highest code
        # does not come out near the top of the range, the driver must do the scaling.
        if not 0.8 < np.polynomial.polynomial.polyval(code_range[1], polynomial) / channel.ai_max < 1.6:
            return "float64", [{"code_range": (channel.ai_min, channel.ai_max)} for channel in channels]
        scalings.append({"polynomial": polynomial, "code_range": code_range})
    return "int16" if all(channel.ai_raw_samp_size <= 16 for channel in channels) else "int32", scalings


def _scan_delays_s(task: nidaqmx.Task, inputs: Sequence[NiInput]) -> list[float]:
    """A device with one converter takes its channels in turn, so a change shows earlier in the later ones."""
    delays_s = [0.0] * len(inputs)
    devices = task.devices
    for device in devices:
        scanned = [number for number, wired in enumerate(inputs) if wired.device.casefold() == device.name.casefold()]
        if len(scanned) > 1 and not device.ai_simultaneous_sampling_supported:
            timing = task.timing[device] if len(devices) > 1 else task.timing
            for turn, number in enumerate(scanned):
                delays_s[number] -= turn / timing.ai_conv_rate
    return delays_s


def _filter_delays_s(channels: Sequence[AIChannel], rate: float) -> list[float]:
    """Return how much slower each channel's filter is than the quickest."""
    try:
        delays_s = [
            channel.ai_filter_delay / (1 if channel.ai_filter_delay_units == DigitalWidthUnits.SECONDS else rate)
            for channel in channels
        ]
    except DaqError:  # Many modules do not say; calibration with a resistive load measures it.
        return [0.0] * len(channels)
    return [delay_s - min(delays_s) for delay_s in delays_s]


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
