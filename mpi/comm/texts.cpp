#include "mpi/comm/texts.hpp"

#include <algorithm>

#include "mpi/coll/collectives.hpp"

namespace skua::comm {

void share_text(std::string& text, int root, Communicator& comm) {
  std::size_t size = text.size();
  coll::bcast(coll::Form::blocking, Buffer::of_bytes(&size, sizeof size), root, comm);
  text.resize(size);
  coll::bcast(coll::Form::blocking, Buffer::of_bytes(text.data(), size), root, comm);
}

std::vector<std::string> gather_texts(std::string_view own, Communicator& comm) {
  const auto gather = [&](const void* part, void* all, std::size_t bytes) {
    coll::allgather(coll::Form::blocking, Buffer::of_bytes(part, bytes),
                    coll::Blocks(Buffer::of_bytes(all, bytes)), comm);
  };
  const std::size_t own_size = own.size();
  std::vector<std::size_t> sizes(comm.size());
  gather(&own_size, sizes.data(), sizeof own_size);
  const std::size_t longest = *std::max_element(sizes.begin(), sizes.end());
  std::string padded(own);
  padded.resize(longest);
  std::string all(sizes.size() * longest, '\0');
  gather(padded.data(), all.data(), longest);

  std::vector<std::string> texts;
  texts.reserve(sizes.size());
  for (const std::size_t size : sizes) texts.push_back(all.substr(texts.size() * longest, size));
  return texts;
}

}  // namespace skua::comm
