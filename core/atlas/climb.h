// Makes a position's recipe from the atlas's legs, in place of a walk (mask/walk.h).
//
// The items of a set each give a leg. What is left of a token at a leg's outlet goes to the rule's
// callers, and so on up the stack until no token is that long. Outlets that reach the same callers
// are united first, so many readings of a text cost no more than their contexts.
//
// The sink is the walk's, and also hears `on_leg(item, dearest)`.
#pragma once

#include "atlas/atlas.h"
#include "mask/recipe.h"

namespace mw {

template <class Sink>
class Climb {
 public:
  Climb(Scanner& scanner, Sink& sink, Ingredients& found)
      : scanner_(scanner),
        parser_(scanner.parser),
        trie_(scanner.vocabulary.trie()),
        sink_(sink),
        found_(found),
        atlas_(Atlas::of(scanner.grammar(), scanner.vocabulary)) {}

  // Leaves an atlas that is full. True if it did, which spoils all earlier recipes.
  bool moves_on() {
    if (!atlas_->is_full()) return false;
    atlas_ = Atlas::of(scanner_.grammar(), scanner_.vocabulary);
    return true;
  }

  // Adds the position's recipe to the ingredients. False, with those and the sink spoilt, from the
  // first time that one is too hard. Where a token splits into a rule's parts in very many ways,
  // its legs are cubic, and a walk that merges readings may not be.
  bool run(const Position& position) {
    static constexpr char kShareOfWork[] = "the atlas's share of mask_work";
    if (has_given_up_) return false;
    const std::lock_guard lock(atlas_->mutex);
    try {
      const Meter meter(kShareOfWork, scanner_.grammar().limits().mask_work / 3);
      climb(position);
    } catch (const LimitExceeded& exceeded) {
      if (exceeded.limit != +kShareOfWork) throw;
      has_given_up_ = true;
      atlas_->drop_jobs();
    }
    return !has_given_up_;
  }

 private:
  struct Return {
    OutletId outlet;
    bool is_due;
  };

  void climb(const Position& position) {
    const Ingredients::Sizes before = found_.sizes();
    returns_.clear();
    due_.clear();
    atlas_->settle_account();

    const Place root{position.may_skip_space ? Trie::kRootWithoutSpace : Trie::kRoot};
    for (const Thread& thread : position.threads) finish({thread, root, true});
    places_.clear();
    atlas_->outlets.add(root, places_);
    if (const Place space{trie_.child(Trie::kRoot, ' ')}; position.may_skip_space && space) {
      found_.add(space.tokens(trie_), true);
      sink_.on_skipped_space(position.boundary);
      atlas_->outlets.add(space, places_);
    }
    enter(position.boundary);
    while (!due_.empty()) return_to_callers();

    atlas_->settle_account();
    found_.keep_each_reach_once(before);
  }

  // A terminal that is under way.
  void finish(const Visit& at) {
    const Thread& thread = at.thread;
    places_.clear();
    if (thread.lexeme) {
      const Reach& reach = scanner_.reach(thread, at.place);
      if (reach.is_empty() && !reach.exits) return;
      found_.add(reach, false, scanner_.vocabulary);
      sink_.on_lexeme(at, reach);
      if (thread.lexeme->is_quoted() && reach.exits) found_.add(reach.exits.tokens(trie_), false);
      atlas_->keep(scanner_.owner_of(parser_[thread.expect].symbol));
      atlas_->outlets.add(reach.exits, places_);
    } else {
      const std::size_t before = found_.tokens.size();
      atlas_->follow(scanner_.literals(thread.expect), thread.literal, at.place, found_.tokens,
                     places_);
      if (found_.tokens.size() > before) sink_.on_literals(at);
    }
    if (!places_.empty()) enter(parser_.scan_without_text(thread.expect));
  }

  // From `places_`. The set holds the callers of each item that can end as it stands.
  void enter(SetId set) {
    if (set == kNoSet) return;
    const OutletId outlet = atlas_->outlets.make(places_);
    for (const Item& item : parser_.kernel(set)) leave(item, take(item, outlet).outlet);
  }

  Leg take(const Item& item, OutletId outlet) {
    Meter::spend(4);
    const Leg leg = atlas_->from(item, outlet, scanner_);
    if (leg.haul != kNoHaul) {
      for (const Reach* reach : atlas_->hauls.reaches(leg.haul)) found_.reaches.push_back(reach);
      sink_.on_leg(item, leg.dearest);
    }
    return leg;
  }

  void leave(const Item& item, OutletId outlet) {
    if (outlet == kNoOutlet || item.origin == kNoSet) return;
    const u64 callee = pack(item.origin, item.symbol);
    Return& waiting = *returns_.insert(callee, {kNoOutlet, false}).first;
    const OutletId united = atlas_->outlets.unite(waiting.outlet, outlet);
    if (std::exchange(waiting.outlet, united) == united || std::exchange(waiting.is_due, true))
      return;
    due_.push_back(callee);
    std::ranges::push_heap(due_);
  }

  // A context is younger than its callers', so the youngest has mostly had all of its outlets.
  void return_to_callers() {
    std::ranges::pop_heap(due_);
    const u64 callee = due_.back();
    due_.pop_back();
    Return& waiting = *returns_.find(callee);
    waiting.is_due = false;
    const OutletId outlet = waiting.outlet;
    const SetId context{static_cast<u32>(callee >> 32)};
    for (const Call& call : parser_.calls(context, SymbolId{static_cast<u32>(callee)})) {
      const Leg leg = take(call.next, outlet);
      leave(call.next, leg.may_be_empty ? atlas_->outlets.unite(outlet, leg.outlet) : leg.outlet);
    }
  }

  Scanner& scanner_;
  Parser& parser_;
  const Trie& trie_;
  Sink& sink_;
  Ingredients& found_;
  std::shared_ptr<Atlas> atlas_;
  bool has_given_up_ = false;

  std::vector<u32> places_;
  FlatMap<u64, Return> returns_;  // by context and symbol
  std::vector<u64> due_;          // a heap of such keys
};

}  // namespace mw
