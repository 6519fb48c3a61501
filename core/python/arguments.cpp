#include "python/arguments.h"

namespace mw {
namespace {

std::string type_of(nb::handle value) { return Py_TYPE(value.ptr())->tp_name; }

// A list or tuple as it is; anything else iterable as a new list.
class Items {
 public:
  Items(nb::handle values, const char* what)
      : sequence_(nb::steal(PySequence_Fast(values.ptr(), ""))) {
    if (sequence_) return;
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
    PyErr_Clear();
    throw Misuse(std::string(what) + " must be a sequence, not " + type_of(values));
  }

  std::size_t size() const {
    return static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence_.ptr()));
  }
  nb::handle operator[](std::size_t at) const {
    return PySequence_Fast_GET_ITEM(sequence_.ptr(), static_cast<Py_ssize_t>(at));
  }

 private:
  nb::object sequence_;
};

i64 read_integer(nb::handle value, const char* what) {
  int overflow = 0;
  const i64 integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (integer == -1 && PyErr_Occurred()) {
    PyErr_Clear();
    throw Misuse(std::string(what) + " must be an integer, not " + type_of(value));
  }
  return overflow ? overflow * INT64_MAX : integer;
}

constexpr const char* kExpanded =
    " must not be an expanded view, whose parts share memory; copy it";

bool is_expanded(std::size_t rows, std::ptrdiff_t row_stride, std::size_t width,
                 std::ptrdiff_t stride) {
  return rows * width > 0 && ((rows > 1 && row_stride == 0) || (width > 1 && stride == 0));
}

}  // namespace

u64 read_index(nb::handle value, u64 end, const char* what) {
  const i64 index = read_integer(value, what);
  if (index < 0)
    throw Misuse(std::string(what) + " must not be negative, but is " + std::to_string(index));
  if (static_cast<u64>(index) >= end) {
    throw Misuse(std::string(what) + " must be below " + std::to_string(end) + ", but is " +
                 std::to_string(index));
  }
  return static_cast<u64>(index);
}

std::vector<TokenId> read_tokens(nb::handle values, u32 vocabulary_size) {
  const Items items(values, "token ids");
  std::vector<TokenId> tokens;
  tokens.reserve(items.size());
  for (std::size_t at = 0; at < items.size(); ++at)
    tokens.push_back(
        static_cast<TokenId>(read_index(nb::borrow(items[at]), vocabulary_size, "a token id")));
  return tokens;
}

std::string_view read_bytes(nb::handle value) {
  if (!PyBytes_Check(value.ptr())) throw Misuse("expected bytes, not " + type_of(value));
  return {PyBytes_AS_STRING(value.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(value.ptr()))};
}

Limits read_limits(nb::handle values) {
  const Items items(values, "limits");
  if (items.size() != 4) throw Misuse("there must be four limits");
  const auto limit = [&](std::size_t at) { return read_integer(items[at], "a limit"); };
  return {limit(0), limit(1), limit(2), limit(3)};
}

Logits read_tensor(nb::handle tensor) {
  const nb::tuple shape(tensor.attr("shape"));
  if (shape.size() != 1 && shape.size() != 2)
    throw Misuse("the logits must have one or two dimensions");
  const nb::tuple strides(tensor.attr("stride")());
  const auto width = nb::cast<std::size_t>(tensor.attr("element_size")());
  const auto bytes_between = [&](std::size_t axis) {
    return nb::cast<std::ptrdiff_t>(strides[axis]) * static_cast<std::ptrdiff_t>(width);
  };
  const std::size_t last = shape.size() - 1;
  auto* const data = reinterpret_cast<char*>(nb::cast<std::uintptr_t>(tensor.attr("data_ptr")()));
  if (!data && nb::cast<std::size_t>(tensor.attr("numel")()) > 0)
    throw Misuse("the logits have no memory");
  const Logits logits{{data, nb::cast<std::size_t>(shape[last]), bytes_between(last), width},
                      last == 0 ? 1 : nb::cast<std::size_t>(shape[0]),
                      bytes_between(0)};
  if (is_expanded(logits.rows, logits.row_stride, logits.first.count, logits.first.stride))
    throw Misuse(std::string("the logits") + kExpanded);
  return logits;
}

Rows::Rows(nb::handle array, bool writable, const char* what) {
  // A tensor has no buffer, but its NumPy view shares its memory.
  nb::object view;
  if (!PyObject_CheckBuffer(array.ptr())) {
    view = nb::steal(PyObject_CallMethod(array.ptr(), "numpy", nullptr));
    array = view;
  }
  if (!array || PyObject_GetBuffer(array.ptr(), &view_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    throw Misuse(std::string(what) + " must be a NumPy array or a tensor on the CPU");
  }
  const char* const fault = view_.ndim != 1 && view_.ndim != 2 ? " must have one or two dimensions"
                            : !writable                        ? nullptr
                            : view_.readonly                   ? " must be writable"
                            : is_expanded(count(), row_stride(), width(), stride()) ? kExpanded
                                                                                    : nullptr;
  if (!fault) return;
  PyBuffer_Release(&view_);
  throw Misuse(what + std::string(fault));
}

Bitmask::Bitmask(nb::handle array, bool writable) : Rows(array, writable, "the bitmask") {
  const std::string_view format = view_.format;
  if (item_size() != sizeof(u32) || (format != "i" && format != "l")) {
    throw Misuse(
        "the bitmask must hold aligned int32 in this machine's byte order; make one with "
        "allocate_bitmask");
  }
  if (width() > 1 && stride() != sizeof(u32))
    throw Misuse("each row of the bitmask must be contiguous");
}

void Bitmask::check_width(const Vocabulary& vocabulary) const {
  if (width() >= vocabulary.words()) return;
  throw Misuse("the bitmask's rows have " + std::to_string(width()) + " words, but " +
               std::to_string(vocabulary.size()) + " tokens need " +
               std::to_string(vocabulary.words()) +
               "; make one with allocate_bitmask(rows, vocabulary.size)");
}

ProgramReader::ProgramReader(nb::handle program) {
  const Items items(program, "a program");
  std::vector<std::array<std::size_t, 3>> ends(items.size());
  records.resize(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Items record(items[i], "a record");
    if (record.size() != 4) throw Misuse("a record must have four parts");
    records[i].kind = static_cast<Kind>(read_integer(record[0], "a kind"));
    for (const std::size_t part : {1u, 2u}) {
      const Items numbers(record[part], "a record's part");
      for (std::size_t at = 0; at < numbers.size(); ++at)
        words_.push_back(static_cast<u32>(read_integer(numbers[at], "a record's entry")));
      ends[i][part - 1] = words_.size();
    }
    const Items texts(record[3], "a record's part");
    for (std::size_t at = 0; at < texts.size(); ++at) texts_.push_back(read_bytes(texts[at]));
    ends[i][2] = texts_.size();
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    const std::array<std::size_t, 3> before = i > 0 ? ends[i - 1] : std::array<std::size_t, 3>{};
    records[i].symbols = {words_.data() + before[1], words_.data() + ends[i][0]};
    records[i].numbers = {words_.data() + ends[i][0], words_.data() + ends[i][1]};
    records[i].texts = {texts_.data() + before[2], texts_.data() + ends[i][2]};
  }
}

}  // namespace mw
