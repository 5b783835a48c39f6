"""The values that Fortran has for the constants of constants.table."""

from ctypes import c_int32

from ..constants import Section

KINDS = {"MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
# C's constants for the layout of a Fortran status.
STATUS_FIELDS = {"MPI_F_SOURCE": "MPI_SOURCE", "MPI_F_TAG": "MPI_TAG", "MPI_F_ERROR": "MPI_ERROR"}
# They go with the calls that MPI-3 removed, though no datatype has them.
REMOVED_COMBINERS = {
    f"MPI_COMBINER_{name}_INTEGER": -code for code, name in enumerate(("HVECTOR", "HINDEXED", "STRUCT"), 1)
}


class Values:
    def __init__(self, sections: list[Section]) -> None:
        self.numbers = KINDS | REMOVED_COMBINERS
        # By their type.
        self.handles: dict[str, dict[str, int]] = {}
        self.current_displacement = 0
        for section in sections:
            if section.form == "handle":
                handles = self.handles[section.c_type] = {}
                for constant in section.constants:
                    value = constant.value
                    handles[constant.name] = (
                        handles[value] if value in handles else c_int32(int(value, 0)).value
                    )
                continue
            for constant in section.constants:
                if constant.name == "MPI_DISPLACEMENT_CURRENT":
                    self.current_displacement = int(constant.value, 0)
                elif not constant.note and not constant.name.startswith("MPI_T_"):
                    self.add_number(constant.name, constant.value)

    def add_number(self, name: str, text: str) -> None:
        value = self.numbers[text] if text in self.numbers else int(text, 0)
        if name in STATUS_FIELDS:
            self.numbers[STATUS_FIELDS[name]] = value + 1
        elif name == "MPI_F_STATUS_SIZE":
            self.numbers["MPI_STATUS_SIZE"] = value
        else:
            # Fortran's strings have no terminator.
            self.numbers[name] = value - 1 if name.startswith("MPI_MAX_") else value

    def all_handles(self) -> dict[str, int]:
        return {name: value for handles in self.handles.values() for name, value in handles.items()}
