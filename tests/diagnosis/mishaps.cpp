// Jobs that hang, that only seem to, and that crash. The first argument names one.

#include <malloc.h>
#include <mpi.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

int rank = 0;
int size = 1;
char** arguments = nullptr;

// Many times as long as the tests let mpirun take over a deadlock.
void dawdle() { usleep(1'000'000); }

void expect(bool condition) {
  if (!condition) MPI_Abort(MPI_COMM_WORLD, 9);
}

void say(const char* text) {
  std::puts(text);
  std::fflush(stdout);
}

int receive(int source, int tag = 7, MPI_Comm comm = MPI_COMM_WORLD) {
  int number = 0;
  MPI_Recv(&number, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);  // the receive
  return number;
}

void send(int destination, int tag = 7, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Send(&tag, 1, MPI_INT, destination, tag, comm);
}

int next() { return (rank + 1) % size; }

// Rank 0 does `first` before it sends what rank 1 waits for.
void send_after(const std::function<void()>& first) {
  if (rank == 0) {
    first();
    send(1);
  }
  if (rank == 1) receive(0);
}

// Both ranks wait, until another thread of rank 0 has done `first`.
void send_from_thread_after(const std::function<void()>& first) {
  if (rank != 0) {
    receive(0);
    return send(0);
  }
  const std::jthread sender([&] { send_after(first); });
  receive(1);
}

MPI_Comm reversed_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
  MPI_Comm_set_name(comm, "mirror");
  return comm;
}

MPI_Win new_window() {
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  return window;
}

MPI_Request generalized_request() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Grequest_start([](void*, MPI_Status*) { return 0; }, [](void*) { return 0; },
                     [](void*, int) { return 0; }, nullptr, &request);
  return request;
}

// Gives the link to the other side, and whether this is the child.
std::pair<MPI_Comm, bool> spawn_self() {
  MPI_Comm link = MPI_COMM_NULL;
  MPI_Comm_get_parent(&link);
  if (link != MPI_COMM_NULL) return {link, true};
  MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link,
                 MPI_ERRCODES_IGNORE);
  return {link, false};
}

// Rank 0 sends more than rank 1 will keep, and only then what rank 1 waits for first.
void flood(bool blocks) {
  constexpr int messages = 300;
  const auto message = [](int number) { return std::vector<int>(1 + number * 37 % 2000, number); };
  if (rank == 1) receive(0);
  std::vector<std::vector<int>> buffers(messages);
  std::vector<MPI_Request> requests(messages, MPI_REQUEST_NULL);
  for (int number = 0; number < messages; ++number) {
    std::vector<int>& buffer = buffers[number] = message(rank == 0 ? number : number + 2000);
    const int count = static_cast<int>(buffer.size());
    if (rank == 1) {
      MPI_Recv(buffer.data(), count, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect(buffer == message(number));
    } else if (blocks) {
      MPI_Send(buffer.data(), count, MPI_INT, 1, 1, MPI_COMM_WORLD);
    } else {
      MPI_Isend(buffer.data(), count, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[number]);
    }
    // So that the receiver's plea to pause arrives in time.
    if (rank == 0 && number % 20 == 0) usleep(2000);
  }
  MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
  if (rank == 0) send(1);
}

using Scenarios = std::map<std::string, std::function<void()>>;

const Scenarios deadlocks = {
    {"ring", [] { receive(next()); }},
    {"large_sends",
     [] {
       const std::vector<char> data(2'000'000);
       MPI_Send(data.data(), 2'000'000, MPI_CHAR, next(), 4, MPI_COMM_WORLD);
     }},
    {"synchronous", [] { MPI_Ssend(&rank, 1, MPI_INT, next(), 4, MPI_COMM_WORLD); }},
    {"wrong_tag",
     [] {
       send(next(), 8);
       receive(MPI_ANY_SOURCE);
     }},
    {"others_finalize",
     [] {
       if (rank == 0) receive(1);
     }},
    {"barrier",
     [] {
       MPI_Comm comm = reversed_world();
       for (int round = 0; round < 100; ++round) MPI_Barrier(comm);
       rank == 0 ? receive(0, MPI_ANY_TAG, comm) : MPI_Barrier(comm);
     }},
    {"probe", [] { MPI_Probe(next(), 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }},
    {"requests",
     [] {
       std::array<MPI_Request, 2> requests{};
       int index = 0;
       MPI_Irecv(&index, 1, MPI_INT, next(), 1, MPI_COMM_WORLD, requests.data());
       if (rank == 0) MPI_Waitall(1, requests.data(), MPI_STATUSES_IGNORE);
       MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
       MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE);
     }},
    {"fence",
     [] {
       MPI_Win window = new_window();
       rank == 0 ? MPI_Win_fence(0, window) : receive(0);
     }},
    {"generalized",
     [] {
       MPI_Request request = generalized_request();
       MPI_Wait(&request, MPI_STATUS_IGNORE);
     }},
    {"busy_pool",
     [] {
       const std::jthread pool([] {
         for (;;) usleep(1000);
       });
       receive(next());
     }},
    {"threads_joined",
     [] {
       std::promise<void> work;
       const std::jthread idle([&] { work.get_future().wait(); });
       const std::jthread first([] { receive(next(), 1); });
       const std::jthread second([] { receive(next(), 2); });
     }},
    {"spawned", [] { receive(0, 7, spawn_self().first); }},
    {"child_gone",
     [] {
       auto [link, is_child] = spawn_self();
       MPI_Comm_disconnect(&link);
       if (!is_child) receive(0);
     }},
};

const Scenarios delays = {
    {"slow", [] { send_after(dawdle); }},
    {"slow_turns",
     [] {
       for (int turn = 0; turn < 40; ++turn) {
         if (rank != 0 || turn != 0) receive((rank + size - 1) % size);
         usleep(5000);
         if (rank != size - 1 || turn != 39) send(next());
       }
     }},
    {"polling",
     [] {
       send_after([] {
         int flag = 0;
         for (const double end = MPI_Wtime() + 1; MPI_Wtime() < end; usleep(100))
           MPI_Iprobe(1, 7, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
       });
     }},
    {"threads_sleeping", [] { send_from_thread_after(dawdle); }},
    {"threads_timed",
     [] {
       send_from_thread_after([] {
         std::promise<void> never;
         never.get_future().wait_for(std::chrono::seconds(1));
       });
     }},
    {"threads_alarm",
     [] {
       static sem_t rung;
       sem_init(&rung, 0, 0);
       std::signal(SIGALRM, [](int) { sem_post(&rung); });
       alarm(1);
       send_from_thread_after([] {
         while (sem_wait(&rung) != 0) continue;
       });
     }},
    {"threads_generalized",
     [] {
       MPI_Request request = generalized_request();
       const std::jthread worker([request] {
         dawdle();
         MPI_Grequest_complete(request);
       });
       MPI_Wait(&request, MPI_STATUS_IGNORE);
     }},
    {"slow_child",
     [] {
       auto [link, is_child] = spawn_self();
       if (is_child) dawdle();
       MPI_Barrier(link);
       MPI_Comm_disconnect(&link);
     }},
    // Rank 0 has a message under way to rank 1, which the test has stopped in MPI_Recv.
    {"stopped",
     [] {
       if (rank == 1) say(std::to_string(getpid()).c_str());
       send_after([] { std::getchar(); });
       rank == 0 ? void(receive(1)) : send(0);
     }},
    {"accept",
     [] {
       std::array<char, MPI_MAX_PORT_NAME> port{};
       MPI_Comm link = MPI_COMM_NULL;
       MPI_Open_port(MPI_INFO_NULL, port.data());
       say(port.data());
       MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link);
       receive(0, 7, link);
       MPI_Comm_disconnect(&link);
     }},
    {"connect",
     [] {
       MPI_Comm link = MPI_COMM_NULL;
       dawdle();
       MPI_Comm_connect(arguments[2], MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link);
       dawdle();
       send(0, 7, link);
       MPI_Comm_disconnect(&link);
     }},
    {"flood", [] { flood(true); }},
    {"flood_of_requests", [] { flood(false); }},
    {"mixed",
     [] {
       MPI_Barrier(MPI_COMM_WORLD);
       if (rank == 0) say("ready");
       rank == 0 ? pause() : receive(0);
     }},
};

volatile int* volatile nowhere = nullptr;

void store(int number) { *nowhere = number; }  // the crash

// NOLINTNEXTLINE(misc-no-recursion)
int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }

void on_fault(int /*signal*/) { _exit(42); }

const Scenarios crashes = {
    {"segv", [] { store(1); }},
    {"one_segv", [] { rank == 1 ? store(1) : void(receive(1)); }},
    {"segv_in_thread", [] { std::jthread(store, 1).join(); }},
    {"overflow", [] { descend(0); }},
    {"abort", [] { std::abort(); }},
    {"bus",
     [] { *static_cast<char*>(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, memfd_create("", 0), 0)) = 1; }},
    {"fpe", [] { std::raise(SIGFPE); }},
    {"ill", [] { std::raise(SIGILL); }},
    {"wild_call", [] { reinterpret_cast<void (*)()>(const_cast<int*>(nowhere))(); }},
    // free() finds this while it holds its lock.
    {"in_malloc",
     [] {
       auto* volatile block = static_cast<std::size_t*>(std::malloc(20'000));
       block[malloc_usable_size(block) / sizeof *block] = 0;
       std::free(block);
     }},
    {"handler_before", [] { store(1); }},
    {"handler_after",
     [] {
       std::signal(SIGSEGV, on_fault);
       store(1);
     }},
    {"child_crashes",
     [] {
       if (fork() == 0) store(1);
       usleep(200'000);
       _exit(3);
     }},
};

}  // namespace

int main(int count, char** words) {
  arguments = words;
  const std::string name = words[1];
  if (name == "handler_before") std::signal(SIGSEGV, on_fault);
  int level = 0;
  MPI_Init_thread(&count, &words, name.starts_with("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                  &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  (deadlocks.contains(name) ? deadlocks : delays.contains(name) ? delays : crashes).at(name)();
  MPI_Finalize();
}
