"""`--json`: the report as stored, and read back for `replay`."""

import msgspec

from ascdist.errors import InputError
from ascdist.findings import REPORT_FORMAT, Report


class _Header(msgspec.Struct):
    format: int


def render(report: Report) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report), indent=2) + b"\n"


def parse(data: bytes) -> Report:
    try:
        # The format comes first: a newer report may hold kinds and fields that would not decode.
        written = msgspec.json.decode(data, type=_Header).format
        if written > REPORT_FORMAT:
            raise InputError(
                f"the report is in format {written}, but this ascdist reads up to {REPORT_FORMAT}; upgrade ascdist"
            )
        return msgspec.json.decode(data, type=Report)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"not a report written by --json: {error}") from error
