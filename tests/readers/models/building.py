"""Makes saved models in memory."""

import io
import zipfile

import flatbuffers
import pytest

from bccheck.common.errors import BccheckError
from bccheck.readers.models.reader import read_model


class Tag(int):
    """The byte that says which member of a union is set."""


def zipped(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return file.getvalue()


def flatbuffer(root, identifier):
    """A table is a dict by field number, of tags, integers, strings, tables and lists."""
    builder = flatbuffers.Builder()
    builder.Finish(_offset_of(root, builder), identifier)
    return bytes(builder.Output())


def _offset_of(value, builder):
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, list):
        offsets = [_offset_of(item, builder) for item in value if not isinstance(item, int)]
        prepend = builder.PrependUOffsetTRelative if offsets else builder.PrependInt32
        builder.StartVector(4, len(value), 4)
        for item in reversed(offsets or value):
            prepend(item)
        return builder.EndVector()
    offsets = {n: _offset_of(v, builder) for n, v in value.items() if not isinstance(v, int)}
    builder.StartObject(max(value, default=0) + 1)
    for field, item in value.items():
        if field in offsets:
            builder.PrependUOffsetTRelativeSlot(field, offsets[field], 0)
        elif isinstance(item, Tag):
            builder.PrependUint8Slot(field, item, None)
        else:
            builder.PrependInt32Slot(field, item, None)
    return builder.EndObject()


def read(content, name="m.pt"):
    """`content` is a file's bytes, or the members of an archive."""
    return read_model(io.BytesIO(zipped(content) if isinstance(content, dict) else content), name)


def refusal(content, name="m.pt"):
    with pytest.raises(BccheckError) as caught:
        read(content, name)
    return str(caught.value).removeprefix(f"{name}: is not a readable saved model: ")
