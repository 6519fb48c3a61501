#include "budget/filler.h"

#include <set>

namespace mw {
namespace {

constexpr u32 kLongestPlainText = 64;
constexpr std::size_t kLongestRespelledToken = 12;
constexpr u32 kMostTokenSteps = 3000;
constexpr u32 kLongestListedText = 512;
constexpr std::string_view kWordBytes =
    "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

// Follows the lexeme's own shortest way.
template <class Until>
std::string write_until(Lexeme& lexeme, Cursor& cursor, Until until) {
  std::string text;
  while (!until()) {
    text += static_cast<char>(lexeme.best_byte(cursor));
    lexeme.step(cursor, static_cast<u8>(text.back()));
  }
  Meter::spend(text.size());
  return text;
}

// Finds the token that takes the most of the characters that are still needed, and no detour.
class TokenHunt {
 public:
  TokenHunt(Lexeme& lexeme, const Speller& speller, u32 needed)
      : lexeme_(lexeme), speller_(speller), trie_(speller.vocabulary.trie()), needed_(needed) {}

  void below(NodeId parent, const Cursor& from, u32 left) {
    std::vector<std::pair<NodeId, Cursor>> ways;
    for (NodeId id = trie_[parent].first_child; id < trie_[parent].children_end(); ++id) {
      Cursor after = from;
      if (can_win(id, left) && lexeme_.step(after, trie_[id].byte) && !after.is_closed())
        ways.emplace_back(id, after);
    }
    steps += 1 + trie_[parent].children / 4u + size32(ways);
    std::ranges::stable_sort(ways, std::greater<>(),
                             [&](const auto& way) { return trie_[way.first].height; });
    for (const auto& [id, after] : ways) {
      if (left_after_best_ == 0 || steps > kMostTokenSteps) return;
      if (!can_win(id, left)) continue;
      const u32 left_after = after.is_between_characters() ? left - (left > 0) : left;
      if (after.is_between_characters()) {
        if (lexeme_.chars_left(after) != left_after) continue;
        const TokenId token = trie_[id].token;
        if (token != kNoToken && left_after < left_after_best_ && !speller_.is_stop(token)) {
          best = token;
          left_after_best_ = left_after;
        }
      }
      below(id, after, left_after);
    }
  }

  TokenId best = kNoToken;
  u32 steps = 0;

 private:
  bool can_win(NodeId id, u32 left) const {
    return trie_[id].height == 255 || left < u64{left_after_best_} + 1 + trie_[id].height;
  }

  Lexeme& lexeme_;
  const Speller& speller_;
  const Trie& trie_;
  u32 needed_;
  u32 left_after_best_ = needed_;
};

// Lists a lexeme's texts of one length at a time.
class TextLister {
 public:
  TextLister(Lexeme& lexeme, std::size_t count)
      : lexeme_(lexeme), count_(count), steps_left_(100'000 + 400 * static_cast<i64>(count)) {
    bytes_ = kWordBytes;
    for (u32 byte = ' '; byte < 256; ++byte) {
      const char other = static_cast<char>(byte);
      if (other != '\\' && bytes_.find(other) == std::string::npos) bytes_ += other;
    }
  }

  // Whether to go on with longer ones.
  bool list(const Cursor& start, u64 length) {
    has_longer_ = false;
    extend(start, length);
    return has_longer_ && !is_done();
  }

  // Lists the texts that are one token of letters or digits, beside their quotes.
  void list_words(const Trie& trie, NodeId parent, const Cursor& from) {
    for (NodeId id = trie[parent].first_child; id < trie[parent].children_end() && !is_done();
         ++id, --steps_left_) {
      Cursor cursor = from;
      if (kWordBytes.find(static_cast<char>(trie[id].byte)) == std::string_view::npos ||
          !lexeme_.step(cursor, trie[id].byte) || lexeme_.chars_left(cursor) > trie[id].height)
        continue;
      Meter::spend(1);
      text_ += static_cast<char>(trie[id].byte);
      if (trie[id].token != kNoToken && lexeme_.chars_left(cursor) == 0)
        found.push_back(lexeme_.is_quoted() ? '"' + text_ + '"' : text_);
      list_words(trie, id, cursor);
      text_.pop_back();
    }
  }

  std::vector<std::string> found;

 private:
  bool is_done() const { return found.size() >= count_ || steps_left_ <= 0; }

  void extend(const Cursor& cursor, u64 room) {
    if (room == 0 && lexeme_.accepts(cursor)) found.push_back(text_);
    if (cursor.is_closed()) return;
    Meter::spend(8);
    for (std::size_t at = 0; at < bytes_.size() && !is_done(); ++at, --steps_left_) {
      Cursor after = cursor;
      if (!lexeme_.step(after, byte_at(bytes_, at))) continue;
      if (lexeme_.fewest_bytes(after) >= room) {
        has_longer_ = true;
        if (room == 0) return;
        continue;
      }
      text_ += bytes_[at];
      extend(after, room - 1);
      text_.pop_back();
    }
  }

  Lexeme& lexeme_;
  std::size_t count_;
  i64 steps_left_;
  std::string bytes_;
  std::string text_;
  bool has_longer_ = false;
};

}  // namespace

Cursor Filler::simplified(Lexeme& lexeme, Cursor cursor) const {
  if (cursor.is_closed()) return {lexeme.automaton().start(), cursor.decoding};
  cursor = cursor.with_counts_as_bounds();
  // A text runs past the shortest by less than one token.
  const u64 left = lexeme.chars_left(cursor);
  if (left == 0 || cursor.most >= left + speller_.vocabulary.longest_token())
    cursor.most = kUnbounded;
  return cursor;
}

const std::vector<Draft>& Filler::endings(Lexeme& lexeme, Cursor start) {
  start = simplified(lexeme, start);
  if (const auto known = endings_.find(key_of(lexeme, start)); known != endings_.end())
    return known->second;
  std::vector<Draft> drafts;
  const u32 left = start.is_closed() ? 0 : lexeme.chars_left(start);
  if (Cursor cursor = start; left <= kLongestPlainText) {
    const auto has_ended = [&] { return lexeme.accepts(cursor); };
    drafts.push_back(speller_.draft(write_until(lexeme, cursor, has_ended)));
  }
  if (Cursor cursor = start; left > 1 && start.state->shortest <= kMostCharacters) {
    const auto is_between = [&] { return cursor.is_between_characters(); };
    const Draft opening = speller_.draft(write_until(lexeme, cursor, is_between));
    drafts.push_back(speller_.join(opening, greedy(lexeme, cursor)));
    speller_.keep_cheapest(drafts, drafts.size());
  }
  return endings_[key_of(lexeme, start)] = std::move(drafts);
}

// Ways from nearby cursors soon run together, so each cursor on the way keeps its own.
Draft Filler::greedy(Lexeme& lexeme, Cursor cursor) {
  std::vector<std::pair<Key, Draft>> steps;
  Draft rest = speller_.draft(lexeme.is_quoted() ? "\"" : "");
  while (lexeme.chars_left(cursor) > 0) {
    cursor = simplified(lexeme, cursor);
    const Key key = key_of(lexeme, cursor);
    if (const auto known = greedy_.find(key); known != greedy_.end()) {
      rest = known->second;
      break;
    }
    steps.emplace_back(key, greedy_step(lexeme, cursor));
  }
  for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    greedy_[step->first] = rest = speller_.join(step->second, rest);
  return rest;
}

Draft Filler::greedy_step(Lexeme& lexeme, Cursor& cursor) {
  const Cursor before = cursor;
  const TokenId token = furthest_token(lexeme, cursor);
  const std::string_view bytes = token == kNoToken ? "" : speller_.vocabulary.bytes(token);
  const auto step = [&](char byte) { return lexeme.step(cursor, static_cast<u8>(byte)); };
  if (bytes.empty() || !std::ranges::all_of(bytes, step) ||
      lexeme.chars_left(cursor) >= lexeme.chars_left(before)) {
    cursor = before;
    const auto has_moved = [&, begun = false]() mutable {
      return std::exchange(begun, true) && cursor.is_between_characters();
    };
    return speller_.draft(write_until(lexeme, cursor, has_moved));
  }
  if (cursor.state == before.state && cursor.least > 0) {
    const u32 length = before.least - cursor.least;
    const u32 more = cursor.least / length;
    const u32 least = cursor.least - more * length;
    const u32 most = cursor.most == kUnbounded ? kUnbounded : cursor.most - more * length;
    const u32 left = lexeme.automaton().shortest(cursor.state, least, most);
    if (left == lexeme.chars_left(before) - (more + 1) * length) {
      cursor.least = least;
      cursor.most = most;
      return Draft::of_tokens(Plan(Plan({token}), more + 1, Plan::empty()),
                              times(more + 1, bytes.size()));
    }
  }
  // Spelling a long run again at every join is slow, and seldom saves a token.
  return bytes.size() > kLongestRespelledToken ? speller_.whole_token(token)
                                               : speller_.draft(bytes);
}

TokenId Filler::furthest_token(Lexeme& lexeme, const Cursor& cursor) {
  // No token of a loop can tell one far minimum from another.
  Cursor near = cursor;
  if (const u32 far = speller_.vocabulary.longest_token();
      cursor.state->outlook.loop && cursor.least > far) {
    near.least = far;
    near.most = kUnbounded;
  }
  if (const TokenId* known = furthest_.find(key_of(lexeme, near))) return *known;
  const u32 needed = lexeme.chars_left(near);
  TokenHunt hunt(lexeme, speller_, needed);
  hunt.below(Trie::kRoot, near, needed);
  Meter::spend(hunt.steps / 4);
  return *furthest_.insert(key_of(lexeme, near), hunt.best).first;
}

std::vector<std::string> Filler::texts(Lexeme& lexeme, Cursor start, std::size_t count) const {
  TextLister shortest(lexeme, count), words(lexeme, count);
  u64 length = lexeme.fewest_bytes(start);
  while (length <= kLongestListedText && shortest.list(start, length)) ++length;
  if (!lexeme.is_quoted() || lexeme.step(start, '"'))
    words.list_words(speller_.vocabulary.trie(), Trie::kRoot, start);

  std::vector<std::string> texts = std::move(words.found);
  const std::set<std::string> listed(texts.begin(), texts.end());
  for (std::string& text : shortest.found) {
    if (!listed.contains(text)) texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace mw
