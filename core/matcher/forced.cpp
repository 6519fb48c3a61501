// The text that every valid output goes on with, so that a model need not be asked for it.
#include "matcher/matcher.h"

namespace mw {
namespace {

// Forced text is given in pieces of at most this many bytes.
constexpr std::size_t kLongestForced = 2048;

}  // namespace

// Takes bytes for as long as there is just one to take.
void Matcher::advance_forced(Position& position) {
  Scanner& scanner = shared_->scanner;
  Position& trial = shared_->trial;
  std::string& text = history_.settled_text();
  const std::size_t end = text.size() + kLongestForced;
  while (text.size() < end && !position.may_skip_space && !scanner.is_complete(position)) {
    bool takes_tokens = false;
    scanner.for_each_token_set(position, [&](ExpectId, const TokenSet&) { takes_tokens = true; });
    const std::size_t size = text.size();
    u32 choices = 0;
    u8 only = 0;
    for (u32 byte = 0; byte < 256 && choices < 2; ++byte) {
      trial = position;
      if (scanner.advance(trial, text, static_cast<u8>(byte), false) &&
          shared_->viability.is_viable(trial, text)) {
        ++choices;
        only = static_cast<u8>(byte);
      }
      text.resize(size);
    }
    if (choices != 1 || takes_tokens) return;
    scanner.advance(position, text, only, false);
  }
}

std::string Matcher::forced_bytes() {
  const Turn turn(*this);
  Position position = position_;
  advance_forced(position);
  return history_.text().substr(history_.last().text_size);
}

std::size_t Matcher::count_forced(Tokens tokens) {
  const Turn turn(*this);
  const Attempt attempt(*this);
  try {
    for (const TokenId token : tokens) {
      if (!accept(token, true, true)) break;
    }
  } catch (const LimitExceeded&) {
    // The rest is still forced at the next call.
  }
  return attempt.taken();
}

bool Matcher::can_span(std::string_view tail) {
  const Turn turn(*this);
  const Trie& trie = vocabulary().trie();
  NodeId node = Trie::kRoot;
  for (std::size_t at = 0; at < tail.size() && node != kNoNode; ++at)
    node = trie.child(node, byte_at(tail, at));
  if (node == kNoNode || trie[node].children == 0) return false;
  Position position = position_;
  advance_forced(position);
  return has_token_below(node, position);
}

bool Matcher::has_token_below(NodeId node, const Position& position) {
  const Trie& trie = vocabulary().trie();
  std::string& text = history_.text();
  const std::size_t size = text.size();
  for (NodeId child = trie[node].first_child; child < trie[node].children_end(); ++child) {
    text.resize(size);
    Position after = position;
    if (!shared_->scanner.advance(after, text, trie[child].byte, false) ||
        !shared_->viability.is_viable(after, text))
      continue;
    if (trie[child].token != kNoToken || has_token_below(child, after)) return true;
  }
  return false;
}

}  // namespace mw
