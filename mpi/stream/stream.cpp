#include "mpi/stream/stream.hpp"

#include <bit>
#include <charconv>

#include "accelerator/program_stream.hpp"
#include "mpi/base/error.hpp"
#include "mpi/stream/progress.hpp"

namespace skua::stream {
namespace {

struct Attachment final : Extension {
  explicit Attachment(std::span<Stream* const> attached) : streams(attached.begin(), attached.end()) {}
  std::vector<Ref<Stream>> streams;
};

accelerator::StreamHandle read_handle(const Info& hints) {
  const std::string text = hints.get("value").value_or("");
  std::array<std::uint8_t, sizeof(accelerator::StreamHandle)> bytes{};
  bool is_valid = text.size() == 2 * bytes.size();
  for (std::size_t index = 0; is_valid && index < bytes.size(); ++index) {
    const char* digits = &text[2 * index];
    is_valid = std::from_chars(digits, digits + 2, bytes[index], 16).ptr == digits + 2;
  }
  if (!is_valid) {
    fail(ErrorClass::info_value, "the hint 'value' is '", text, "'; it must be the ", bytes.size(),
         " bytes of a stream, as MPIX_Info_set_hex writes them");
  }
  return std::bit_cast<accelerator::StreamHandle>(bytes);
}

}  // namespace

Stream::Stream(const Info& hints) {
  const std::optional<std::string> type = hints.get("type");
  if (!type) return;
  gpu_ = &accelerator::ProgramStream::open(*type, read_handle(hints));
  begin_progress();
}

Stream::~Stream() {
  if (gpu_ != nullptr) gpu_->close();
}

Stream* Stream::of(const Communicator& comm, int position) {
  if (!comm.stream) return nullptr;
  const std::vector<Ref<Stream>>& streams = static_cast<const Attachment&>(*comm.stream).streams;
  return position >= 0 && position < std::ssize(streams) ? streams[position].get() : nullptr;
}

void Stream::attach(Communicator& comm, std::span<Stream* const> streams) {
  comm.stream = std::make_shared<Attachment>(streams);
}

void set_hex(Info& info, std::string_view key, std::span<const std::byte> value) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : value) {
    text += digits[std::to_integer<unsigned>(byte) / 16];
    text += digits[std::to_integer<unsigned>(byte) % 16];
  }
  info.set(key, text);
}

}  // namespace skua::stream
