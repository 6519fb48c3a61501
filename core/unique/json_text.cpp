#include "unique/json_text.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/meter.h"
#include "base/unicode.h"

namespace mw {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDelimiters = " \t\r\n[]{}:,\"";

// Only an even run of backslashes can stand before a quote that opens or closes a string.
std::size_t opening_quote(std::string_view text, std::size_t closing) {
  for (std::size_t at = closing; at > 0;) {
    at = text.rfind('"', at - 1);
    if (at == kNowhere || at == 0) return at;
    const std::size_t before = text.find_last_not_of('\\', at - 1);
    if ((at - (before + 1)) % 2 == 0) return at;
  }
  return kNowhere;
}

u32 read_hex(std::string_view digits) {
  u32 value = 0;
  for (const char digit : digits) value = value << 4 | (hex_value(static_cast<u8>(digit)) & 15);
  return value;
}

std::string join(std::vector<std::string>& parts, bool is_object) {
  if (is_object) {
    std::vector<std::string> members;
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
      members.push_back(parts[i] + parts[i + 1]);
    std::ranges::sort(members);
    parts = std::move(members);
  }
  std::string whole(1, is_object ? '{' : '[');
  for (const std::string& part : parts) whole.append(part) += ',';
  Meter::spend(whole.size() / 16);
  return whole += ']';
}

}  // namespace

bool is_delimiter(char byte) { return kDelimiters.find(byte) != kNowhere; }

std::string canonical_scalar(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point == kNowhere) return std::string(text == "-0" ? "0" : text);
  // Written without the point, which `strtod` would read by the locale.
  const std::string scaled = std::string(text.substr(0, point)).append(text.substr(point + 1)) +
                             "e-" + std::to_string(text.size() - point - 1);
  const double value = std::strtod(scaled.c_str(), nullptr) + 0.0;
  char buffer[400];
  std::snprintf(buffer, sizeof buffer, value == std::floor(value) ? "%.0f" : "%a", value);
  return buffer;
}

bool is_rounded_off(std::string_view number) {
  const std::size_t first = number.find_first_of("123456789");
  return number.find('.') != std::string_view::npos && first != std::string_view::npos &&
         number.size() - first > 18;
}

std::size_t start_of_last_value(std::string_view text) {
  if (text.empty()) return kNowhere;
  if (!is_delimiter(text.back())) return text.find_last_of(kDelimiters) + 1;
  std::size_t depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == '"') at = opening_quote(text, at);
    if (at == kNowhere) break;
    depth += text[at] == ']' || text[at] == '}';
    depth -= text[at] == '[' || text[at] == '{';
    if (depth == 0) return at;
  }
  return kNowhere;
}

bool read_string_char(std::string_view text, std::size_t& at, std::string& decoded) {
  const std::string_view rest = text.substr(at);
  if (rest[0] != '\\') {
    decoded += text[at++];
    return true;
  }
  if (rest.size() < 2) return false;
  if (rest[1] != 'u') {
    decoded += static_cast<char>(unescape(byte_at(rest, 1)));
    at += 2;
    return true;
  }
  if (rest.size() < 6) return false;
  u32 code = read_hex(rest.substr(2, 4));
  if (is_surrogate(code)) {
    if (rest.size() < 12) return false;
    code = 0x10000 + ((code & 1023) << 10 | (read_hex(rest.substr(8, 4)) & 1023));
    at += 6;
  }
  at += 6;
  append_utf8(decoded, code);
  return true;
}

std::string canonical_value(std::string_view value,
                            const std::function<void(std::string_view)>& on_string) {
  Meter::spend(8 + value.size() / 4);
  std::vector<std::vector<std::string>> open(1);
  for (std::size_t at = 0; at < value.size();) {
    const char first = value[at++];
    if (first == '[' || first == '{') {
      open.emplace_back();
    } else if ((first == ']' || first == '}') && open.size() > 1) {
      std::string whole = join(open.back(), first == '}');
      open.pop_back();
      open.back().push_back(std::move(whole));
    } else if (first == '"') {
      std::string decoded;
      while (at < value.size() && value[at] != '"' && read_string_char(value, at, decoded))
        continue;
      ++at;
      on_string(decoded);
      open.back().push_back('"' + std::to_string(decoded.size()) + ':' + decoded);
    } else if (!is_delimiter(first)) {
      const std::size_t start = at - 1;
      at = std::min(value.find_first_of(kDelimiters, start), value.size());
      open.back().push_back(canonical_scalar(value.substr(start, at - start)));
      on_string(open.back().back());
    }
  }
  return open[0].empty() ? std::string() : std::move(open[0].back());
}

}  // namespace mw
