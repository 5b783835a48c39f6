// The C library's side of array sections, and of arrays whose length follows from a communicator.

#include "mpi/bindings/fortran/bridge.hpp"

#include "mpi/bindings/c/files.hpp"
#include "mpi/bindings/c/one_sided.hpp"
#include "mpi/core/task_request.hpp"
#include "mpi/datatype/section.hpp"
#include "mpi/topo/topology.hpp"

namespace skua::fortran {
namespace {

using namespace bindings;

template <class T>
T* find(int handle) {
  return find_object<T>(Handles<T>::from_int(handle));
}

ErrorOwner error_owner(const Call& call) {
  switch (call.owner) {
    case Call::Owner::communicator: return owner_of(find<Communicator>(*call.handle));
    case Call::Owner::window: return owner_of(find<rma::Window>(*call.handle));
    case Call::Owner::file: return file_error_owner(find<io::File>(*call.handle));
    default: return {};
  }
}

int attempt(const Call& call, auto work) {
  try {
    work();
    return MPI_SUCCESS;
  } catch (...) {
    return report_failure(call.function, error_owner(call));
  }
}

Section section_of(const Descriptor& descriptor) {
  Section section(descriptor.address, descriptor.element_size());
  for (int dimension = 0; dimension < descriptor.rank; ++dimension) {
    section.add_dimension(descriptor.extent(dimension), descriptor.stride_in_bytes(dimension));
  }
  return section;
}

class CopiedOperand final : public TaskRequest::Bracket {
 public:
  explicit CopiedOperand(std::unique_ptr<SectionCopy> copy) : copy_(std::move(copy)) {}

  void before() override { copy_->copy_in(); }
  void after() override { copy_->copy_out(); }

 private:
  std::unique_ptr<SectionCopy> copy_;
};

}  // namespace

void skua_fortran_shape(int comm, Shape* shape) {
  const Communicator* found = find<Communicator>(comm);
  if (found == nullptr) return;
  shape->rank = found->rank();
  shape->peers = found->is_inter() ? found->remote_size() : found->size();
  if (topo::Topology::kind_of(*found) == topo::Topology::Kind::none) return;
  shape->indegree = topo::Topology::of(*found).indegree();
  shape->outdegree = topo::Topology::of(*found).outdegree();
}

int skua_fortran_view(const Call* call, const Descriptor* section, int partitions, std::int64_t count,
                      int* datatype) {
  const Datatype* type = find<Datatype>(*datatype);
  if (type == nullptr || !type->is_committed() || type->size() == 0 || count <= 0 || partitions <= 0) {
    return MPI_SUCCESS;
  }
  return attempt(*call, [&] {
    const Ref<Datatype> view = section_of(*section).partition_view(partitions, count, *type);
    *datatype = Handles<Datatype>::to_int(kind::Type::write(*view));
  });
}

int skua_fortran_copy(const Call* call, const Descriptor* section, SectionUse use, SectionCopy** copy,
                      void** address) {
  return attempt(*call, [&] {
    *copy = new SectionCopy(section_of(*section), use);
    *address = (*copy)->data();
  });
}

int skua_fortran_refuse_section(const Call* call) {
  return attempt(*call, [] { fail(ErrorClass::buffer, "the array section must be contiguous"); });
}

void skua_fortran_end_view(int datatype) {
  MPI_Datatype handle = Handles<Datatype>::from_int(datatype);
  free_handle(inout_value<kind::Type>(Argument{&handle, "datatype"}));
}

void skua_fortran_end_copy(SectionCopy* copy, const int* request) {
  std::unique_ptr<SectionCopy> owned(copy);
  // A collective of no data has no task.
  auto* task = request != nullptr ? dynamic_cast<TaskRequest*>(find<Request>(*request)) : nullptr;
  if (task == nullptr) return owned->copy_out();
  task->add(std::make_unique<CopiedOperand>(std::move(owned)));
}

}  // namespace skua::fortran
