// An MPI program for awkward surroundings. Its arguments are steps.

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace {

int rank = 0;
int size = 1;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "rank %d: %s went wrong\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

void start() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}

// `meanwhile` runs while the messages are under way.
void exchange(void (*meanwhile)()) {
  const int previous = (rank + size - 1) % size;
  for (const int count : {1, 5000, 100'000}) {
    const std::vector<int> sent(count, rank);
    std::vector<int> received(count, -1);
    MPI_Request requests[2];
    MPI_Irecv(received.data(), count, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent.data(), count, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    meanwhile();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    require(received == std::vector(count, previous), "a message");
  }
  for (int round = 0; round < 100; ++round) {
    int sum = round;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sum == round * size, "a sum");
  }
}

void share_a_window() {
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(sizeof *own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&own), &window);
  *own = rank;
  MPI_Win_fence(0, window);
  require(std::accumulate(own - rank, own - rank + size, 0) == size * (size - 1) / 2, "a window");
  MPI_Win_free(&window);
}

// The child ends through exit(), and so runs the library's exit handlers.
void run_children() {
  const pid_t child = fork();
  if (child == 0) std::exit(7);
  int status = 0;
  require(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7, "fork");
  // NOLINTNEXTLINE(bugprone-command-processor): running a command is the point.
  require(WEXITSTATUS(std::system("exit 8")) == 8, "system");
}

void greet(MPI_Comm others) {
  int theirs = 0;
  const int one = 1;
  MPI_Allreduce(&one, &theirs, 1, MPI_INT, MPI_SUM, others);
  if (rank == 0) std::printf("met %d\n", theirs);
  MPI_Comm_disconnect(&others);
}

void meet(const std::string& step, const std::string& port_given) {
  MPI_Comm others = MPI_COMM_NULL;
  char port[MPI_MAX_PORT_NAME] = {};
  if (step == "accept") {
    MPI_Open_port(MPI_INFO_NULL, port);
    std::printf("%s\n", port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
  } else {
    MPI_Comm_connect(port_given.c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
  }
  greet(others);
}

void print_cpus() {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) std::printf("%d\n", cpu);
  }
}

// Until rank 0 gets a line.
void hold() {
  std::printf("%d\n", getpid());
  if (rank == 0) std::getchar();
  MPI_Barrier(MPI_COMM_WORLD);
}

void use_up_descriptors() {
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

void take_step(const std::string& step, const std::string& value) {
  if (step == "init") start();
  if (step == "seal") prctl(PR_SET_DUMPABLE, 0);
  if (step == "exchange") exchange([] {});
  if (step == "fork") exchange(run_children);
  if (step == "window") share_a_window();
  if (step == "accept" || step == "connect") meet(step, value);
  if (step == "cpus") print_cpus();
  if (step == "hold") hold();
  if (step == "hoard") use_up_descriptors();
  if (step == "print") std::puts(value.c_str());
  if (step == "finalize") MPI_Finalize();
}

}  // namespace

int main(int count, char** arguments) {
  for (const std::string word : std::span(arguments + 1, count - 1))
    take_step(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
}
