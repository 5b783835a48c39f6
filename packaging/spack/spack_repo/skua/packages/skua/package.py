import os
from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    LibraryList,
    Spec,
    conflicts,
    depends_on,
    find_libraries,
    license,
    provides,
    requires,
    variant,
    version,
)
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Skua(CMakePackage, CudaPackage, ROCmPackage):  # type: ignore[misc]
    """A GPU-aware implementation of MPI 5.0 that also runs programs built with Open MPI or MPICH."""

    # The checkout that holds this recipe, unless SKUA_SOURCE has another git URL.
    git = os.environ.get("SKUA_SOURCE") or f"file://{Path(__file__).resolve().parents[6]}"

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("fortran", default=True, description="Build the Fortran bindings")
    variant("ucx", default=True, description="Connect hosts through UCX")
    variant("ofi", default=False, description="Connect hosts through libfabric")
    variant("ucc", default=False, description="Offer collectives through UCC")

    provides("mpi@:5.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.11:", type="build")

    depends_on("hwloc@2.4:")
    depends_on("libevent@2.1:")
    depends_on("pmix@4.2:")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hip@5.2:", when="+rocm")
    depends_on("ucx@1.12:", when="+ucx")
    depends_on("libfabric@1.11:", when="+ofi")
    depends_on("ucc", when="+ucc")

    requires("platform=linux")
    requires("%fortran=gcc", when="+fortran", msg="The Fortran bindings read GNU Fortran's array descriptors")
    conflicts("%gcc@:11")

    def cmake_args(self) -> list[str]:
        arguments = [self.define("BUILD_TESTING", False)]
        for name in ("cuda", "rocm", "ucx", "ofi", "ucc", "fortran"):
            arguments.append(self.define_from_variant(f"SKUA_{name.upper()}", name))
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            arguments.append(self.define_from_variant("SKUA_CUDA_ARCHITECTURES", "cuda_arch"))
        if self.spec.satisfies("+rocm"):
            arguments.append(self.define_from_variant("SKUA_ROCM_ARCHITECTURES", "amdgpu_target"))
        if self.spec.satisfies("+ucc"):
            arguments.append(self.define("UCC_ROOT", self.spec["ucc"].prefix))
        return arguments

    @property
    def libs(self) -> LibraryList:
        return find_libraries("libmpi_abi", root=self.prefix.lib)

    def wrappers(self) -> dict[str, str]:
        """Each one's name in Spack, and its path."""
        names = {"mpicc": "mpicc", "mpicxx": "mpicxx"}
        if self.spec.satisfies("+fortran"):
            names |= {"mpifc": "mpifort", "mpif77": "mpif77"}
        return {name: os.path.join(self.prefix.bin, command) for name, command in names.items()}

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        for name, path in self.wrappers().items():
            env.set("MPIF90" if name == "mpifc" else name.upper(), path)
        # mpifort remembers the compiler of the build, which was Spack's wrapper.
        for variable, compiler in (("SKUA_CC", "cc"), ("SKUA_CXX", "cxx"), ("SKUA_FC", "fc")):
            if compiler != "fc" or self.spec.satisfies("+fortran"):
                env.set(variable, getattr(self.compiler, compiler))

    def setup_dependent_build_environment(self, env: EnvironmentModifications, dependent_spec: Spec) -> None:
        module = dependent_spec.package.module
        for language in ("cc", "cxx", "fc", "f77"):
            if hasattr(module, f"spack_{language}"):
                env.set(f"SKUA_{language.upper()}", getattr(module, f"spack_{language}"))

    def setup_dependent_package(self, module: object, dependent_spec: Spec) -> None:
        for name, path in self.wrappers().items():
            setattr(self.spec, name, path)
