from elsewhere import register_op


@register_op("wrapped")
def wrapped(count: int) -> int: ...
