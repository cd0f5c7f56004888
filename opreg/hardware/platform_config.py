"""A toolkit's own SoC descriptions: data/platform_config/<SoC>.ini."""

from __future__ import annotations

from pathlib import Path

from opreg.errors import Location, UserError
from opreg.hardware.socs import Soc

# For files without the NpuArch key.
_ARCH_BY_CORE = {
    "AIC-C-100": 1001,
    "AIC-M-200": 2002,
    "AIC-C-220": 2201,
    "AIC-M-300": 3002,
    "AIC-C-310": 3510,
}
_REMEDY = "the toolkit's copy of this file is damaged: install the toolkit again"


def read_soc(path: Path) -> Soc:
    """Raises UserError if the file does not describe a chip."""
    import configparser

    ini = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
    try:
        # Without the indents, which configparser would take for continued values.
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        ini.read_file(line.strip() for line in lines)
    except (OSError, configparser.Error) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"cannot read this SoC description: {cause}", Location(str(path)), _REMEDY) from None

    def number(section: str, key: str, default: int | None = None) -> int:
        text = ini.get(section, key, fallback="") or ""
        if text.isdecimal():
            return int(text)
        if text or default is None:
            raise UserError(f"[{section}] has no whole number for {key}", Location(str(path)), _REMEDY)
        return default

    cores = number("SoCInfo", "ai_core_cnt")
    split = ini.get("SoCInfo", "cube_vector_combine", fallback="") == "split"
    return Soc(
        name=path.stem,
        arch=number("version", "NpuArch", _ARCH_BY_CORE.get(ini.get("version", "AIC_version", fallback=""))),
        cube_cores=number("SoCInfo", "cube_core_cnt", cores),
        # Where cube and vector units share a core, vector_core_cnt counts spare cores that no launch uses.
        vector_cores=number("SoCInfo", "vector_core_cnt") if split else cores,
        ub_bytes=number("AICoreSpec", "ub_size"),
        l1_bytes=number("AICoreSpec", "l1_size"),
        l0a_bytes=number("AICoreSpec", "l0_a_size"),
        l0b_bytes=number("AICoreSpec", "l0_b_size"),
        l0c_bytes=number("AICoreSpec", "l0_c_size"),
        bias_bytes=number("AICoreSpec", "bt_size", 0),
        bfloat16=bool(number("SoCInfo", "support_bf16", 0)),
        l2_bytes=number("SoCInfo", "l2_size", 0),
    )
