// A place is a set of trie nodes: "all tokens that have got this far". Where a string may close,
// hundreds of nodes (after `"`, `."`, `)"` ...) share one future, so they are walked as one, and
// what a lexeme does from there is cached under the place's id.
//
// A single node is a place by itself. Larger sets are frontiers, whose children are merged on first
// use. Ids are hashes of the nodes, seeded at random for each vocabulary, so equal frontiers that
// different lexemes made share their cache entries.
//
// Where a name may end after any letter, nearly all tokens below its exits are inside the name, and
// so in the mask already. A frontier therefore says which bytes are telling: no token needs to be
// found from there that does not go on to one of them.
#pragma once

#include <atomic>
#include <mutex>

#include "base/tables.h"
#include "base/unicode.h"
#include "vocabulary/vocabulary.h"

namespace mw {

class Frontier;

// Bytes held on behalf of one cache entry.
class Account {
 public:
  void charge(std::size_t bytes) {
    bytes_.fetch_add(bytes, std::memory_order_relaxed);
    all_charges.fetch_add(bytes, std::memory_order_relaxed);
  }
  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  static inline std::atomic<std::size_t> all_charges{0};

 private:
  std::atomic<std::size_t> bytes_{0};
};

struct Place {
  explicit operator bool() const { return frontier || node != kNoNode; }

  inline u64 id(const Vocabulary& vocabulary) const;
  inline Nodes nodes() const;
  // The tokens that end exactly here.
  inline Tokens tokens(const Trie& trie) const;
  inline bool has_children(const Trie& trie) const;
  inline ByteSketch next_bytes(const Trie& trie) const;
  inline bool has_quote_below(const Trie& trie) const;
  inline Place child(const Trie& trie, u8 byte) const;
  // Nothing if all are.
  inline std::optional<Groups> telling() const;
  // `removed` is sorted.
  Place without(Nodes removed) const;

  NodeId node = kNoNode;
  const Frontier* frontier = nullptr;
};

class Frontier {
 public:
  // Nothing, one node, or a frontier that `owner` then holds.
  static Place make(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account,
                    std::unique_ptr<Frontier>& owner, std::optional<Groups> telling = {});

  // `visit` gets each byte that can follow, and the nodes that it leads to.
  template <class Visit>
  void for_each_byte(Visit visit) const {
    if (!is_listed_.load(std::memory_order_acquire)) list_children();
    for (std::size_t at = 0; at < child_bytes_.size(); ++at) {
      const Child& child = children_[at];
      visit(byte_at(child_bytes_, at),
            Nodes(child_nodes_).subspan(child.begin, child.end - child.begin));
    }
  }

 private:
  friend struct Place;

  struct Owned {
    Place place;
    std::unique_ptr<Frontier> frontier;
  };

  // The nodes that one byte leads to. Few bytes are ever asked for, so each is made when it is.
  struct Child {
    u32 begin = 0, end = 0;  // in `child_nodes_`
    std::atomic<bool> is_made{false};
    Owned made;
  };

  Frontier(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account,
           std::optional<Groups> telling);
  void list_children() const;
  void make_child(Child& child, u8 byte) const;

  Place child(u8 byte) const {
    if (!(next_bytes_ & kSketchOfByte[byte])) return {};
    if (!is_listed_.load(std::memory_order_acquire)) list_children();
    const std::size_t at = child_bytes_.find(static_cast<char>(byte));
    if (at == std::string::npos) return {};
    Child& child = children_[at];
    if (!child.is_made.load(std::memory_order_acquire)) make_child(child, byte);
    return child.made.place;
  }

  u64 id_;
  std::optional<Groups> telling_;
  ByteSketch next_bytes_ = 0;
  bool has_quote_below_ = false;
  mutable std::atomic<bool> is_listed_{false};
  std::vector<TokenId> tokens_;
  mutable std::string child_bytes_;
  mutable std::unique_ptr<Child[]> children_;
  mutable std::vector<NodeId> child_nodes_;
  std::vector<NodeId> nodes_;
  const Vocabulary& vocabulary_;
  Account& account_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<std::vector<NodeId>, Owned>> subsets_;
};

u64 Place::id(const Vocabulary& vocabulary) const {
  return frontier ? frontier->id_ : vocabulary.id() + node;
}

Nodes Place::nodes() const {
  return frontier ? Nodes(frontier->nodes_) : Nodes(&node, node != kNoNode);
}

Tokens Place::tokens(const Trie& trie) const {
  return frontier ? Tokens(frontier->tokens_)
                  : Tokens(&trie[node].token, trie[node].token != kNoToken);
}

bool Place::has_children(const Trie& trie) const {
  return frontier ? frontier->next_bytes_ != 0 : trie[node].children != 0;
}

ByteSketch Place::next_bytes(const Trie& trie) const {
  return frontier ? frontier->next_bytes_ : trie.next_bytes(node);
}

bool Place::has_quote_below(const Trie& trie) const {
  return frontier ? frontier->has_quote_below_ : trie[node].quote_below;
}

std::optional<Groups> Place::telling() const {
  return frontier ? frontier->telling_ : std::nullopt;
}

Place Place::child(const Trie& trie, u8 byte) const {
  return frontier ? frontier->child(byte) : Place{trie.child(node, byte)};
}

}  // namespace mw
