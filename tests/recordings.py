"""Writers of each file format, made from its description and not from the readers."""

import io

import numpy as np

ROWS = [(0.0, 0.25, "sil"), (0.25, 0.31, "ə"), (0.31, 0.315, "t"), (0.315, 1.0, "aa")]
LABEL_FORMATS = {
    "mocha": ".lab",
    "esps": ".lab",
    "htk": ".lab",
    "hts": ".lab",
    "timit": ".phn",
    "grid": ".align",
    "short": ".TextGrid",
    "long": ".TextGrid",
}
MOCHA_NAMES = [
    f"{coil}_{axis} " if coil != "****" else coil
    for coils in (["ui", "li", "ul", "ll", "tt"], ["tb", "td", "v", "****", "bn"])
    for axis in "xy"
    for coil in coils
]


def label_text(form, rows=ROWS):
    if form in ("short", "long"):
        return textgrid_text({"phones": rows}, long=form == "long")
    if form == "esps":
        return "separator ;\nnfields 1\n#\n" + "".join(f"  {b} 121 {name}\n" for _, b, name in rows)
    if form == "mocha":
        return "".join(f"{a} {b} {name}\n" for a, b, name in rows)
    ticks = {"htk": 1e7, "hts": 1e7, "timit": 16000, "grid": 25000}[form]
    label = {"htk": "{} -41.5", "hts": "x^x-{}+x=x@1_2/A:0-0+1"}.get(form, "{}")
    return "".join(f"{round(a * ticks)} {round(b * ticks)} {label.format(n)}\n" for a, b, n in rows)


def textgrid_text(tiers, long=True):
    def field(name, value):
        return f"    {name} = {value} \n" if long else f"{value}\n"

    end = max(rows[-1][1] for rows in tiers.values())
    span = field("xmin", 0) + field("xmax", end)
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + span
    text += "tiers? " * long + "<exists>\n" + field("size", len(tiers)) + "item []:\n" * long
    for number, (tier, rows) in enumerate(tiers.items(), 1):
        text += f"item [{number}]:\n" * long + field("class", '"IntervalTier"')
        text += field("name", f'"{tier}"') + span + field("intervals: size", len(rows))
        for i, (a, b, name) in enumerate(rows, 1):
            text += f"intervals [{i}]:\n" * long + field("xmin", a) + field("xmax", b)
            text += field("text", f'"{name}"')
    return text


def est_bytes(data, rate=500, names=None, kind="01", present=None):
    """`kind` is "ascii" or the byte order. `present` adds the column of flags."""
    columns = [np.arange(len(data)) / rate] + ([] if present is None else [present]) + list(data.T)
    rows = np.column_stack(columns)
    header = ["EST_File Track", f"DataType {'ascii' if kind == 'ascii' else 'binary'}"]
    header += [f"ByteOrder {kind}"] * (kind != "ascii")
    header += ["BreaksPresent true"] * (present is not None)
    header += [f"NumFrames {len(data)}", f"NumChannels {data.shape[1]}", ""]
    header += [f"Channel_{i} {name}" for i, name in enumerate(names or [])]
    if kind == "ascii":
        body = "".join("\t".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()
    else:
        body = rows.astype("<f4" if kind == "01" else ">f4").tobytes()
    return "\n".join([*header, "EST_Header_End\n"]).encode() + body


def pos_bytes(data, rate=None):
    """`data` is (n_frames, n_sensors, 7). Without a rate it is an AG500 file."""
    header = f"AG50xDATA_V003\n00000128\nNumberOfChannels={data.shape[1]}\n"
    header = f"{header}SamplingFrequencyHz={rate}\n".encode().ljust(128, b"\0") if rate else b""
    return header + data.astype("<f4").tobytes()


def table_text(data, names, rate=None):
    if rate:
        data, names = np.column_stack([np.arange(len(data)) / rate, data]), ["time", *names]
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *data.tolist()])


def sphere_bytes(samples, rate=16000):
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(samples)}\n"
        f"sample_rate -i {rate}\nsample_n_bytes -i 2\nsample_byte_format -s2 01\nend_head\n"
    )
    return header.encode().ljust(1024) + np.asarray(samples, "<i2").tobytes()


def saved(save, *args, **kwargs):
    """Return the bytes that `save(file, ...)` writes."""
    file = io.BytesIO()
    save(file, *args, **kwargs)
    return file.getvalue()


def mview_variables(sensors, rate, audio, rows=ROWS):
    phones = np.array([(name, [a, b]) for a, b, name in rows], [("LABEL", "O"), ("OFFS", "O")])
    entries = [("AUDIO", 16000, audio, phones), *((k, rate, x, []) for k, x in sensors.items())]
    fields = [(name, "O") for name in ("NAME", "SRATE", "SIGNAL", "PHONES")]
    return {"sentence": np.array(entries, fields)}
