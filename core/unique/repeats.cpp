#include "unique/repeats.h"

namespace mw {
namespace {

constexpr u64 kMostSpellings = 2 * Lexeme::kLongestExactNumber;

}  // namespace

Nodes RepeatFinder::find(const Thread& thread, std::string_view so_far, Place place, bool in_item,
                         std::vector<TokenId>& doubtful) {
  thread_ = &thread;
  in_item_ = in_item;
  doubtful_ = &doubtful;
  forbidden_.clear();
  Cursor cursor = thread.cursor;
  if (so_far.empty()) {
    if (!descend(place, cursor, '"')) return {};
    so_far = "\"";
  }

  const bool is_key = parser_[thread.expect].kind == Expecting::kUnlistedKey;
  if (is_key) {
    const Literals& keys = parser_.object_of(thread.expect).keys;
    LiteralCursor key = keys.start();
    if (keys.size() > 0 && std::ranges::all_of(so_far, [&](char byte) {
          return keys.step(key, static_cast<u8>(byte));
        })) {
      follow_keys(keys, key, place, cursor);
    }
  }
  if (in_item || thorough_ || parser_.frame(parser_.item_of(thread.expect)).unlisted_keys > 0) {
    std::string_view escape;
    if (const u32 node = strings_.follow(so_far.substr(1), escape); node != kNone) {
      escape.empty()       ? follow_known(node, place, cursor)
      : escape.size() == 1 ? follow_escape(node, place, cursor)
                           : doubt_all(place, cursor);
    }
  }
  std::ranges::sort(forbidden_);
  return forbidden_;
}

bool RepeatFinder::descend(Place& place, Cursor& cursor, u8 byte, bool is_whole_string) {
  place = place.child(trie_, byte);
  if (!place || (only_quotes_matter(cursor) && !place.has_quote_below(trie_) && byte != '"'))
    return false;
  if (!thread_->lexeme->step(cursor, byte)) return false;
  const bool may_end_as_new = !is_whole_string && cursor.is_endless() && cursor.least == 0 &&
                              cursor.is_between_characters();
  if (!only_quotes_matter(cursor) && !cursor.is_closed() && !may_end_as_new) {
    const Tokens tokens = place.tokens(trie_);
    doubtful_->insert(doubtful_->end(), tokens.begin(), tokens.end());
  }
  return true;
}

void RepeatFinder::forbid(Place closed) {
  const Nodes nodes = closed.nodes();
  forbidden_.insert(forbidden_.end(), nodes.begin(), nodes.end());
  if (!thorough_) return;
  const Tokens tokens = closed.tokens(trie_);
  doubtful_->insert(doubtful_->end(), tokens.begin(), tokens.end());
}

void RepeatFinder::follow_keys(const Literals& keys, LiteralCursor key, Place place,
                               const Cursor& cursor) {
  for (u32 at = key.begin + keys.has_ended(key); at < key.end;) {
    const LiteralCursor branch = keys.branch(key, at);
    Place next = place;
    Cursor after = cursor;
    LiteralCursor closed = branch;
    if (descend(next, after, byte_at(keys[at], key.depth), thorough_ && keys.step(closed, '"')))
      after.is_closed() ? forbid(next) : follow_keys(keys, branch, next, after);
    at = branch.end;
  }
}

void RepeatFinder::follow_known(u32 node, Place place, const Cursor& cursor) {
  const auto follow = [&](u8 byte, bool is_whole_string, auto then) {
    Place next = place;
    Cursor after = cursor;
    if (descend(next, after, byte, is_whole_string)) then(next, after);
  };
  Meter::spend(1);
  if (strings_[node].ends_string) {
    follow('"', true, [&](Place closed, const Cursor&) {
      const bool is_key = parser_[thread_->expect].kind == Expecting::kUnlistedKey;
      if (is_key && strings_[node].key != kNone &&
          parser_.memory().has(parser_.frame(parser_.item_of(thread_->expect)).seen,
                               strings_[node].key))
        return forbid(closed);
      const auto doubt = [&](TokenId token) { doubtful_->push_back(token); };
      for (const NodeId below : closed.nodes()) {
        if (in_item_ || thorough_) trie_.for_each_token(below, doubt);
      }
    });
  }
  if (strings_[node].first_child == kNone) return;
  follow('\\', true, [&](Place next, const Cursor& after) { follow_escape(node, next, after); });
  for (u32 child = strings_[node].first_child; child != kNone;
       child = strings_[child].next_sibling) {
    const u8 byte = strings_[child].byte;
    if (byte != '"' && byte != '\\')
      follow(byte, strings_[child].ends_string,
             [&](Place next, const Cursor& after) { follow_known(child, next, after); });
  }
}

// Just after a backslash.
void RepeatFinder::follow_escape(u32 node, Place place, const Cursor& cursor) {
  for (std::size_t i = 0; i < kEscapeLetters.size(); ++i) {
    const u32 child = strings_.child(node, byte_at(kEscapedChars, i));
    Place next = place;
    Cursor after = cursor;
    if (child != kNone && descend(next, after, byte_at(kEscapeLetters, i)))
      follow_known(child, next, after);
  }
  if (Cursor after = cursor; descend(place, after, 'u')) doubt_all(place, after);
}

void RepeatFinder::find_in_number(const Thread& thread, std::string_view so_far, Place place,
                                  u64 earlier, std::vector<TokenId>& doubtful) {
  thread_ = &thread;
  doubtful_ = &doubtful;
  rooms_.clear();
  std::string text(so_far);
  for (const NodeId node : place.nodes()) follow_number(node, thread.cursor, text, earlier);
}

void RepeatFinder::follow_number(NodeId parent, const Cursor& cursor, std::string& text,
                                 u64 earlier) {
  Lexeme& lexeme = *thread_->lexeme;
  for (NodeId id = trie_[parent].first_child; id < trie_[parent].children_end(); ++id) {
    Cursor after = cursor;
    if (!lexeme.step(after, trie_[id].byte)) continue;
    text += static_cast<char>(trie_[id].byte);
    const auto is_new = [&] {
      return lexeme.accepts(after) && !strings_.holds(canonical_scalar(text));
    };
    if (trie_[id].token != kNoToken && (thorough_ || !has_room(after, text.size(), earlier)) &&
        !is_new())
      doubtful_->push_back(trie_[id].token);
    follow_number(id, after, text, earlier);
    text.pop_back();
  }
}

// Whether more values can follow than there are earlier ones.
bool RepeatFinder::has_room(const Cursor& cursor, std::size_t length, u64 earlier) {
  if (length >= Lexeme::kLongestExactNumber || !cursor.is_between_characters()) return false;
  const u32 most = std::min(cursor.most, Lexeme::kLongestExactNumber - static_cast<u32>(length));
  const auto [room, is_new] = rooms_.insert(pack(cursor.state->id, most), false);
  const u64 enough = kMostSpellings * (earlier + 1);
  if (is_new)
    *room = thread_->lexeme->automaton().count(cursor.state, cursor.least, most, enough) == enough;
  return *room;
}

// Inside `\uXXXX` the character is not known yet.
void RepeatFinder::doubt_all(Place place, const Cursor& cursor) {
  const auto doubt = [&](TokenId token) {
    if (!only_quotes_matter(cursor) ||
        scanner_.vocabulary.bytes(token).find('"') != std::string_view::npos)
      doubtful_->push_back(token);
  };
  for (const NodeId parent : place.nodes()) {
    for (NodeId child = trie_[parent].first_child; child < trie_[parent].children_end(); ++child) {
      Cursor after = cursor;
      if (thread_->lexeme->step(after, trie_[child].byte)) trie_.for_each_token(child, doubt);
    }
  }
}

}  // namespace mw
