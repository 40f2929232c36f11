#include "model_file/entry_writer.hpp"

#include <cerrno>
#include <cstdio>
#include <ostream>
#include <random>
#include <system_error>
#include <utility>

#include "centroda/model_file.hpp"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>
#else
#include <unistd.h>
#endif

namespace centroda::detail {
namespace {

namespace fs = std::filesystem;

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

// A file beside the target, which is removed unless commit() moves it there.
class Draft {
 public:
  explicit Draft(fs::path target) : target_(std::move(target)) {
    std::random_device random;
    const std::string suffix = std::to_string(random()) + "-" + std::to_string(random());
    path_ = target_.parent_path() / (".centroda-" + suffix + ".tmp");
#ifdef _WIN32
    int descriptor = -1;  // MinGW's msvcrt.dll lacks fopen's mode "x"
    errno = _wsopen_s(&descriptor, path_.c_str(), _O_WRONLY | _O_BINARY | _O_CREAT | _O_EXCL,
                      _SH_DENYRW, _S_IREAD | _S_IWRITE);
    if (descriptor >= 0) file_ = _fdopen(descriptor, "wb");
#else
    file_ = std::fopen(path_.c_str(), "wbx");
#endif
    require(file_ != nullptr);
    std::error_code ignored;
    const fs::file_status old = fs::status(target_, ignored);
    if (fs::exists(old)) fs::permissions(path_, old.permissions(), ignored);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file_ != nullptr) std::fclose(file_);
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  void write(std::string_view bytes) {
    require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
  }

  void commit() {
    require(std::fflush(file_) == 0);
#ifdef _WIN32
    require(_commit(_fileno(file_)) == 0);
#else
    require(fsync(fileno(file_)) == 0);
#endif
    require(std::fclose(std::exchange(file_, nullptr)) == 0);
    fs::rename(path_, target_);
  }

 private:
  fs::path target_, path_;
  std::FILE* file_ = nullptr;
};

}  // namespace

void EntryWriter::add_texts(const std::string& name, const std::vector<std::string>& values,
                            const Shape& shape) {
  std::string ends, joined;
  for (const std::string& value : values) {
    joined += value;
    ends += bytes_of(static_cast<std::uint64_t>(joined.size()));
  }
  add(name, kTextType, shape, keep(ends + joined));
}

void EntryWriter::add(const std::string& name, std::string_view type, const Shape& shape,
                      std::string_view values) {
  std::string head = bytes_of(EntryHeader{{type[0], type[1]},
                                          static_cast<std::uint16_t>(shape.size()),
                                          static_cast<std::uint32_t>(name.size()),
                                          values.size()});
  for (const Index length : shape) head += bytes_of(length);
  head += name;
  head.resize(padded(head.size()));
  pieces_.push_back(keep(std::move(head)));
  pieces_.push_back(values);
  pieces_.push_back(keep(std::string(padded(values.size()) - values.size(), '\0')));
}

std::string_view EntryWriter::keep(std::string bytes) {
  return kept_.emplace_back(std::move(bytes));
}

void EntryWriter::write(Destination destination) const {
  std::uint32_t checksum = 0;
  FileHeader header{{}, kFormat, sizeof header + sizeof checksum};
  kMagic.copy(header.magic, kMagic.size());
  for (const std::string_view piece : pieces_) header.n_bytes += piece.size();
  const std::string head = bytes_of(header);
  std::vector<std::string_view> pieces{head};
  pieces.insert(pieces.end(), pieces_.begin(), pieces_.end());
  for (const std::string_view piece : pieces)
    checksum = crc32(checksum, piece.data(), piece.size());
  const std::string tail = bytes_of(checksum);
  pieces.push_back(tail);

  if (const auto* path = std::get_if<const fs::path*>(&destination)) {
    return replace_file(**path, pieces);
  }
  std::ostream& stream = *std::get<std::ostream*>(destination);
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) stream.write(piece.data(), static_cast<std::streamsize>(piece.size()));
  }
  if (!stream.flush()) throw ModelFileError("Cannot save the model: The stream failed.");
}

void replace_file(const fs::path& path, const std::vector<std::string_view>& pieces) {
  const std::string failure = "Cannot save " + title_of(path) + ": ";
  try {
    if (fs::exists(path) && !fs::is_regular_file(path)) {
      throw ModelFileError(failure + "It is a folder or a device. Give the name of a file.");
    }
    Draft draft(fs::weakly_canonical(path));
    for (const std::string_view piece : pieces) draft.write(piece);
    draft.commit();
  } catch (const std::system_error& error) {
    throw ModelFileError(failure + error.code().message() + ".");
  }
}

}  // namespace centroda::detail
