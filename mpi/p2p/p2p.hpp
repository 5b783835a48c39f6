#pragma once

#include <optional>

#include "mpi/core/request.hpp"
#include "mpi/datatype/buffer.hpp"

// Point-to-point communication as the program sees it. Arguments have been checked; a rank may be proc_null.
// A blocking receive fills in its status before it throws.
namespace skua::p2p {

enum class Mode { standard, synchronous, buffered, ready };

void send(const Buffer& buffer, int destination, int tag, Communicator& comm, Mode mode = Mode::standard);
Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm,
               Mode mode = Mode::standard);
Request& send_init(const Buffer& buffer, int destination, int tag, Communicator& comm,
                   Mode mode = Mode::standard);

void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Status& status);
Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm);
Request& receive_init(const Buffer& buffer, int source, int tag, Communicator& comm);

void sendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming, int source,
              int receive_tag, Communicator& comm, Status& status);
Request& isendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming, int source,
                   int receive_tag, Communicator& comm);
void sendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                      Communicator& comm, Status& status);
Request& isendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                           Communicator& comm);

Status probe(int source, int tag, Communicator& comm);
std::optional<Status> iprobe(int source, int tag, Communicator& comm);

struct Message;

// An MPI_Message: a message that a matched probe has taken out of matching.
class MatchedMessage : public Object<MatchedMessage> {
 public:
  // MPI_MESSAGE_NO_PROC.
  static constexpr HandleIndex no_process_index = 1;
  static MatchedMessage& no_process();

  MatchedMessage(Communicator& comm, Message& message, const Status& found)
      : communicator(comm), message(&message), status(found) {}

  Ref<Communicator> communicator;  // null for no_process()
  Message* message = nullptr;
  Status status{.source = proc_null};

 private:
  explicit MatchedMessage(Predefined predefined) : Object(predefined) {}
};

Ref<MatchedMessage> mprobe(int source, int tag, Communicator& comm);
// Null if no message matches.
Ref<MatchedMessage> improbe(int source, int tag, Communicator& comm);
// These use the message up. The caller still releases its reference.
void mreceive(const Buffer& buffer, MatchedMessage& message, Status& status);
Request& imreceive(const Buffer& buffer, MatchedMessage& message);

}  // namespace skua::p2p
