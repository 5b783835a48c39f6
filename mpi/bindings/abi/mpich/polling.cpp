#include "mpi/bindings/abi/mpich/polling.hpp"

#include <functional>
#include <mutex>

#include "mpi/bindings/c/completion.hpp"

namespace skua::bindings {
namespace {

// The program's functions, which the first lane calls while there are any.
class ProgramPoller final : public Poller {
 public:
  // Returns true when it is done.
  using Work = std::function<bool()>;

  static void add(Work work) {
    static ProgramPoller& poller = *new ProgramPoller;
    const Guard guard(lane().mutex);
    if (poller.waiting_.empty() && !poller.is_calling_) lane().add(poller);
    poller.waiting_.push_back(std::move(work));
  }

  // The functions make MPI calls, so they run without the lock, and may end any other poller. That is safe
  // only at the end of the lane's list.
  bool poll() override {
    const bool is_last = next == nullptr;
    lane().remove(*this);
    const bool moved = is_last && call_all();
    if (!waiting_.empty()) lane().add(*this);
    return moved;
  }

  bool runs_program_code() const override { return true; }

 private:
  static Lane& lane() { return Lane::at(0); }

  bool call_all() {
    std::vector<Work> batch = std::exchange(waiting_, {});
    is_calling_ = true;
    lane().mutex.unlock();
    const std::size_t done = std::erase_if(batch, [](const Work& work) { return work(); });
    lane().mutex.lock();
    is_calling_ = false;
    waiting_.insert(waiting_.begin(), std::move_iterator(batch.begin()), std::move_iterator(batch.end()));
    return done != 0;
  }

  std::vector<Work> waiting_;
  bool is_calling_ = false;
};

// It stands between a generalized request and the program's callbacks, to learn when polling must stop.
struct PolledRequest {
  using Shared = std::shared_ptr<PolledRequest>;

  static int query(void* shared, MPI_Status* status) {
    const PolledRequest& self = **static_cast<Shared*>(shared);
    const int code = self.callbacks.query != nullptr ? self.callbacks.query(self.state, status) : MPI_SUCCESS;
    return self.poll_code != MPI_SUCCESS ? self.poll_code : code;
  }
  static int cancel(void* shared, int complete) {
    const PolledRequest& self = **static_cast<Shared*>(shared);
    return self.callbacks.cancel != nullptr ? self.callbacks.cancel(self.state, complete) : MPI_SUCCESS;
  }
  static int free(void* shared) {
    const std::unique_ptr<Shared> owner(static_cast<Shared*>(shared));
    PolledRequest& self = **owner;
    const std::lock_guard lock(self.mutex);
    self.request = nullptr;
    return self.callbacks.free != nullptr ? self.callbacks.free(self.state) : MPI_SUCCESS;
  }

  // A failure completes the request, and is reported by whatever call ends it.
  bool poll() {
    const std::lock_guard lock(mutex);
    if (is_over()) return true;
    MPI_Status status{};
    const int code = callbacks.poll(state, &status);
    if (code != MPI_SUCCESS && !is_over()) {
      poll_code = code;
      GeneralizedRequest::end(*request);
    }
    return is_over();
  }
  bool is_over() const { return request == nullptr || request->is_complete(); }

  RequestClass callbacks{};
  void* state = nullptr;
  Request* request = nullptr;
  int poll_code = MPI_SUCCESS;
  // Keeps another thread from freeing the state during a poll, though the poll itself may.
  std::recursive_mutex mutex;
};

constinit std::mutex classes_mutex;

std::vector<RequestClass>& request_classes() {
  static auto& classes = *new std::vector<RequestClass>;
  return classes;
}

}  // namespace

RequestClass kind::RequestClassHandle::read(Argument<MPIX_Grequest_class> handle) {
  const std::lock_guard lock(classes_mutex);
  if (handle.value < 1 || handle.value > std::ssize(request_classes())) {
    fail(ErrorClass::arg, handle.name, " is ", handle.value,
         ", which MPIX_Grequest_class_create did not give");
  }
  return request_classes()[handle.value - 1];
}

MPIX_Grequest_class kind::RequestClassHandle::write(const RequestClass& callbacks) {
  const std::lock_guard lock(classes_mutex);
  request_classes().push_back(callbacks);
  return static_cast<int>(request_classes().size());
}

Request& start_polled(const RequestClass& callbacks, void* state) {
  const auto polled = std::make_shared<PolledRequest>();
  Request& request = start_generalized(PolledRequest::query, PolledRequest::free, PolledRequest::cancel,
                                       new PolledRequest::Shared(polled));
  polled->callbacks = callbacks;
  polled->state = state;
  polled->request = &request;
  if (callbacks.poll != nullptr) ProgramPoller::add([polled] { return polled->poll(); });
  return request;
}

void start_async(MPIX_Async_poll_function* function, void* state) {
  ProgramPoller::add([function, state] {
    MPIR_Async_thing thing{state};
    return function(&thing) == MPIX_ASYNC_DONE;
  });
}

bool is_complete(MPI_Request handle) {
  const Request* request = find_object<Request>(handle);
  return request == nullptr || !request->is_active() || request->is_complete();
}

}  // namespace skua::bindings
