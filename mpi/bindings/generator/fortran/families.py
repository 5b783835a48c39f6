"""The names under which each family of MPIs has its Fortran procedures and constants."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Family:
    # Formats over `name` (as in C), `lower`, `upper` and `short` (without _t).
    plain_names: list[str]
    # Whether mpi_f08 passes buffers as descriptors, and has large counts.
    has_sections: bool
    # Also over `ts`, which is empty if the call has no buffer.
    f08_names: list[str]
    large_f08_names: list[str]
    # What follows PMPI or PMPIX in the profiling names of mpi_f08.
    f08_profiling_letter: str = ""
    # The modules that have had the handle types, and formats for the variables that hold constant handles.
    type_modules: list[str] = field(default_factory=list)
    handle_variables: list[str] = field(default_factory=list)


MANGLED = ["{lower}_", "{lower}", "{lower}__", "{upper}"]

FAMILIES = {
    "standard": Family(["{lower}_"], True, ["{lower}_f08{ts}_"], ["{lower}_c_f08{ts}_"]),
    "mpich": Family(
        MANGLED,
        True,
        ["{lower}_f08{ts}_"],
        ["{lower}_c_f08{ts}_", "{lower}_f08{ts}_large_"],
        f08_profiling_letter="r",
        type_modules=["mpi_constants", "mpi_f08_types"],
        handle_variables=["__mpi_f08_compile_constants_MOD_{lower}"],
    ),
    "openmpi": Family(
        [*MANGLED, "{name}_f", "{name}_f08"],
        False,
        ["{lower}_f08_"],
        [],
        type_modules=["mpi_types", "mpi_f08_types"],
        handle_variables=["__mpi_f08_types_MOD_{lower}", "ompi_f08_{lower}", "ompi_f08_{short}"],
    ),
}


def spell(formats: list[str], name: str, has_buffer: bool = False) -> list[str]:
    words = {"name": name, "lower": name.lower(), "upper": name.upper(), "ts": "ts" if has_buffer else ""}
    return list(
        dict.fromkeys(text.format(short=name.lower().removesuffix("_t"), **words) for text in formats)
    )
