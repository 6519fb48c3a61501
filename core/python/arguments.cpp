#include "python/arguments.h"

#include <bit>

namespace mw {
namespace {

std::string type_of(nb::handle value) { return Py_TYPE(value.ptr())->tp_name; }

// Reading an argument may run Python code, in which Ctrl-C is no fault of the argument.
void clear_unless_interrupt() {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
  PyErr_Clear();
}

bool is_native_int32(const Py_buffer& view) {
  constexpr char kOwnOrder = std::endian::native == std::endian::little ? '<' : '>';
  std::string_view format = view.format ? view.format : "B";
  if (format.starts_with(kOwnOrder) || format.starts_with('=') || format.starts_with('@'))
    format.remove_prefix(1);
  return view.itemsize == sizeof(u32) && (format == "i" || format == "l");
}

constexpr const char* kExpanded =
    " must not be an expanded view, whose parts share memory; copy it";

bool is_expanded(std::size_t rows, std::ptrdiff_t row_stride, std::size_t width,
                 std::ptrdiff_t stride) {
  return rows * width > 0 && ((rows > 1 && row_stride == 0) || (width > 1 && stride == 0));
}

}  // namespace

Items::Items(nb::handle values, const char* what) {
  // PySequence_Fast would copy a named tuple.
  sequence_ = PyTuple_Check(values.ptr()) ? nb::borrow(values)
                                          : nb::steal(PySequence_Fast(values.ptr(), ""));
  if (sequence_) return;
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error();
  PyErr_Clear();
  throw Misuse(std::string(what) + " must be a sequence, not " + type_of(values));
}

i64 read_integer(nb::handle value, const char* what) {
  int overflow = 0;
  const i64 integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (integer == -1 && PyErr_Occurred()) {
    clear_unless_interrupt();
    throw Misuse(std::string(what) + " must be an integer, not " + type_of(value));
  }
  return overflow ? overflow * INT64_MAX : integer;
}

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
  if (items.size() != 5) throw Misuse("there must be five limits");
  const auto limit = [&](std::size_t at) { return read_integer(items[at], "a limit"); };
  return {limit(0), limit(1), limit(2), limit(3), limit(4)};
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
    clear_unless_interrupt();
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
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(data(0)) % alignof(u32) == 0 &&
                          (count() < 2 || row_stride() % std::ptrdiff_t{alignof(u32)} == 0);
  if (!is_native_int32(view_) || !is_aligned) {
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

}  // namespace mw
