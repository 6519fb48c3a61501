// Reads back JSON that the parser has already accepted, to tell equal values apart from others.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/ids.h"

namespace mw {

// White space, punctuation or a quote.
bool is_delimiter(char byte);

// Where the value that ends the text begins, or npos if that is before the text does.
std::size_t start_of_last_value(std::string_view text);

// Appends the next character of a string's contents, and moves `at` past it. Bytes outside escapes
// come one at a time. False if the text ends inside an escape.
bool read_string_char(std::string_view text, std::size_t& at, std::string& decoded);

// Equal for equal numbers. A fraction counts as the double that most readers round it to.
std::string canonical_scalar(std::string_view text);

// Whether further digits of a fraction no longer change the double that it rounds to.
bool is_rounded_off(std::string_view number);

// Equal for equal values, whatever their spelling and key order. `on_string` gets each decoded
// string and key, and each other scalar in its canonical form.
std::string canonical_value(std::string_view value,
                            const std::function<void(std::string_view)>& on_string);

}  // namespace mw
