#include "model_file/entry_reader.hpp"

#include <algorithm>
#include <utility>

#include "centroda/model_file.hpp"

namespace centroda::detail {
namespace {

constexpr std::uint64_t kBlock = 1 << 20;
constexpr int kMostDimensions = 8;

}  // namespace

EntryReader::EntryReader(std::unique_ptr<std::istream> stream, std::string title)
    : stream_(std::move(stream)), title_(std::move(title)) {
  const std::uint64_t end = verify();
  for (std::uint64_t start = sizeof(FileHeader); start < end;) start = add_entry(start, end);
}

// Returns where the entries end.
std::uint64_t EntryReader::verify() {
  using std::to_string;
  if (!stream_ || !stream_->seekg(0, std::ios::end) || stream_->tellg() < 0) {
    refuse_file("It is missing, or cannot be read.");
  }
  const auto size = static_cast<std::uint64_t>(stream_->tellg());
  FileHeader header{};
  read(0, &header, std::min<std::uint64_t>(size, sizeof header));
  const std::string_view magic(header.magic, std::min<std::uint64_t>(size, kMagic.size()));
  if (size == 0 || magic != kMagic.substr(0, magic.size())) {
    refuse_file("It is not a centroda model file.");
  }
  std::uint32_t stored = 0, checksum = 0;
  if (size < sizeof header + sizeof stored) {
    refuse_file("It is truncated, at " + to_string(size) + " bytes. Copy or save it again.");
  }
  if (header.format > kFormat) {
    refuse_file("It has format " + to_string(header.format) + ", newer than the format " +
                to_string(kFormat) + " that this version reads. Upgrade centroda.");
  }
  if (size != header.n_bytes) {
    refuse_file(std::string("It is ") + (size < header.n_bytes ? "truncated" : "damaged") +
                ": it has " + to_string(size) + " bytes, and should have " +
                to_string(header.n_bytes) + ". Copy or save it again.");
  }
  const std::uint64_t end = size - sizeof stored;
  std::vector<char> block(std::min(end, kBlock));
  for (std::uint64_t start = 0; start < end; start += kBlock) {
    const std::uint64_t length = std::min(kBlock, end - start);
    read(start, block.data(), length);
    checksum = crc32(checksum, block.data(), length);
  }
  read(end, &stored, sizeof stored);
  if (header.format < 1 || stored != checksum) {
    refuse_file("It is damaged: its checksum does not match. Copy or save it again.");
  }
  return end;
}

// Returns where the next entry starts.
std::uint64_t EntryReader::add_entry(std::uint64_t start, std::uint64_t end) {
  const char* overrun = "An entry runs past the end of the file.";
  EntryHeader header{};
  if (end - start < sizeof header) refuse_file(overrun);
  read(start, &header, sizeof header);
  const std::uint64_t shape_start = start + sizeof header;
  const std::uint64_t name_start = shape_start + std::uint64_t{8} * header.n_dimensions;
  Entry entry;
  entry.start = name_start + padded(header.name_bytes);
  entry.n_bytes = header.value_bytes;
  const std::uint64_t next = entry.start + padded(entry.n_bytes);
  if (header.n_dimensions > kMostDimensions || entry.n_bytes > end || next > end) {
    refuse_file(overrun);
  }
  entry.type.assign(header.type, sizeof header.type);
  entry.shape.resize(header.n_dimensions);
  read(shape_start, entry.shape.data(), name_start - shape_start);
  for (const std::uint64_t length : entry.shape) {
    entry.count = length != 0 && entry.count > end / length ? end + 1 : entry.count * length;
  }
  std::string name(header.name_bytes, '\0');
  read(name_start, name.data(), name.size());
  if (!entries_.emplace(name, std::move(entry)).second) {
    refuse_file("It has two entries called '" + name + "'.");
  }
  return next;
}

std::vector<std::string> EntryReader::texts(const std::string& name, const Shape& shape) {
  const Entry& entry = find(name, kTextType, shape);
  if (entry.count > entry.n_bytes / 8) refuse_entry(name);
  std::vector<std::uint64_t> ends(entry.count + 1);
  read(entry.start, ends.data() + 1, 8 * entry.count);
  std::string joined(entry.n_bytes - 8 * entry.count, '\0');
  if (!std::is_sorted(ends.begin(), ends.end()) || ends.back() != joined.size()) refuse_entry(name);
  read(entry.start + 8 * entry.count, joined.data(), joined.size());
  std::vector<std::string> values(entry.count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = joined.substr(ends[i], ends[i + 1] - ends[i]);
  }
  return values;
}

const EntryReader::Entry& EntryReader::find(const std::string& name, std::string_view type,
                                            const Shape& shape) const {
  if (!has(name)) refuse_file("It lacks the entry '" + name + "'.");
  const Entry& entry = entries_.at(name);
  const auto fits = [](Index wanted, std::uint64_t found) {
    return wanted == kAnyLength || static_cast<std::uint64_t>(wanted) == found;
  };
  if (entry.type != type ||
      !std::equal(shape.begin(), shape.end(), entry.shape.begin(), entry.shape.end(), fits)) {
    refuse_entry(name);
  }
  return entry;
}

void EntryReader::read(std::uint64_t start, void* out, std::uint64_t n_bytes) {
  if (n_bytes == 0) return;
  stream_->seekg(static_cast<std::streamoff>(start));
  if (!stream_->read(static_cast<char*>(out), static_cast<std::streamsize>(n_bytes))) {
    refuse_file("It cannot be read.");
  }
}

void EntryReader::refuse_entry(const std::string& name) const {
  refuse_file("The type or size of its entry '" + name + "' does not fit the rest of the model.");
}

void EntryReader::refuse_file(const std::string& cause) const {
  throw ModelFileError("Cannot load " + title_ + ": " + cause);
}

}  // namespace centroda::detail
