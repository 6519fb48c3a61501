// Sets of tokens as a graph: a haul is a terminal's tokens, or the union of other hauls. Making a
// union costs nothing, and only those that a mask asks for are turned into reaches.
#pragma once

#include "lexeme/reach.h"

namespace mw {

enum HaulId : u32 { kNoHaul = kNone };

class Hauls {
 public:
  explicit Hauls(const Vocabulary& vocabulary, Account& account)
      : vocabulary_(vocabulary), account_(account) {}

  // The reach may be null, and must outlive this.
  HaulId of_terminal(const Reach* reach, Tokens tokens);
  // Of `HaulId`s. Sorts the list.
  HaulId unite(std::vector<u32>& parts);
  // A few reaches that together hold the haul's tokens. The span lasts until the next call.
  std::span<const Reach* const> reaches(HaulId id);

  std::size_t bytes() const {
    return bytes_of(hauls_) + bytes_of(tokens_) + unions_.bytes() + bytes_of(of_unions_) +
           bytes_of(lists_);
  }

 private:
  struct Range {
    u32 begin = 0, end = 0;
  };

  struct Haul {
    const Reach* reach = nullptr;
    Range tokens{};
    u32 parts = kNone;  // in `unions_`
    u32 weight = 0;     // its tokens, counting those twice that come by two ways
    u32 visit = 0;
    Range list{};  // what `reaches` gives, once it is known
  };

  const Reach* as_one_reach(HaulId id);
  const Reach* merge(std::vector<u32> ids);

  const Vocabulary& vocabulary_;
  Account& account_;
  std::vector<Haul> hauls_;
  std::vector<TokenId> tokens_;
  Interner unions_;
  std::vector<HaulId> of_unions_;
  std::vector<const Reach*> lists_;
  std::vector<std::unique_ptr<Reach>> merged_;
  u32 visit_ = 0;
};

}  // namespace mw
