#include "names/spreader.h"

namespace mw::names {
namespace {

bool is_common(std::string_view added, bool has_name_below) {
  return added.size() > 1 && !has_name_below;
}

}  // namespace

void Spreader::clear() {
  spread_.reaches.clear();
  spread_.tokens.clear();
  spread_.exits.clear();
  pieces_.clear();
  agenda_.clear();
  turns_.clear();
  anchors_.clear();
  entered_.clear();
  name_uses_ = strands.offers.scout.name_uses;
}

std::vector<Spreader::Entry> Spreader::run_words(u32 state, Place place, bool is_followed) {
  is_followed_ = is_followed;
  clear();
  for (const Strand& strand : strands[state]) {
    if (const std::optional<Stop> stop = strands.stop(strand)) enter(*stop, place, false);
    if (strand.kind != Strand::kStart && strand.kind != Strand::kClosedName)
      visit(strand, place, language_.no_bar());
  }
  return agenda_;
}

std::vector<Spreader::Entry> Spreader::run_once(std::span<const Entry> entries) {
  clear();
  for (const Entry& entry : entries) go_on(entry);
  return agenda_;
}

void Spreader::run_to_end(std::span<const Entry> entries) {
  clear();
  agenda_.assign(entries.begin(), entries.end());
  for (std::size_t at = 0; at < agenda_.size(); ++at) go_on(Entry(agenda_[at]));
}

void Spreader::enter(const Stop& stop, Place place, bool is_exit) {
  if (!place.has_children(trie_)) return;
  Meter::spend(8);
  const u32 point = strands.offers.point(stop.config);
  if (entered_.insert({pack(point, 2 * stop.bar + is_exit), place.id(vocabulary)}, true).second)
    agenda_.push_back({point, stop.bar, place, is_exit});
}

void Spreader::go_on(const Entry& entry) {
  const Offers::Point point = strands.offers.expanded(entry.point);
  const ByteSketch bytes = entry.place.next_bytes(trie_);
  const bool may_end = entry.is_exit && is_followed_;
  if (!point.config.has_scope()) {
    if (may_end || (bytes & language_.bars[entry.bar].others & point.turn_bytes))
      turns_.push_back(entry);
  } else if (may_end && strands.offers.finisher.is_end(point.config)) {
    spread_.exits.push_back(entry.place);
  }
  const auto has_tokens = [&](const WordList& list) {
    const ListWalk& found = walk(list, list.literals.start(), entry.place, entry.bar);
    return !found.tokens.empty() || !found.ends.empty();
  };
  strands.for_each_beginning(
      entry.point, entry.bar, bytes,
      [&](const Strand& strand) { visit(strand, entry.place, entry.bar); }, has_tokens);
}

void Spreader::visit(const Strand& strand, Place place, u32 bar) {
  Meter::spend(4);
  if (strand.kind == Strand::kList) {
    const Offer& offer = strands.offers[strand.owner];
    const ListWalk& found = walk(*offer.list, strand.literal, place, bar);
    if (!found.tokens.empty() || !found.ends.empty()) anchor(strand);
    if (!found.tokens.empty()) {
      spread_.tokens.push_back(found.tokens);
      pieces_.push_back({strand, place, nullptr, &found});
    }
    for (const auto& [at, end] : found.ends) {
      if (const auto stop = strands.stop_of_word(offer, offer.list->entry(at))) enter(*stop, end);
    }
    return;
  }
  const Reach& reach = strands.lexeme(strand).reach(strand.cursor, place, vocabulary, Sequel{});
  if (!reach.is_empty()) {
    spread_.reaches.push_back(&reach);
    pieces_.push_back({strand, place, &reach});
  }
  if (strand.kind == Strand::kName) return end_names(strand, place, reach);
  if (!reach.is_empty() || reach.exits) anchor(strand);
  if (reach.exits) enter(strands.stop_of_pattern(strand), reach.exits);
}

void Spreader::anchor(const Strand& strand) {
  Offers& offers = strands.offers;
  const bool is_blank = strand.kind == Strand::kBlank;
  if ((is_blank ? offers.config(strand.owner) : offers[strand.owner].from).has_scope()) return;
  const Config found = offers.scout.anchor(is_blank ? offers.config(strand.owner)
                                                    : *offers.after(offers[strand.owner]));
  Meter::spend(anchors_.size() / 4);
  if (std::ranges::find(anchors_, found.key(), &Config::key) == anchors_.end())
    anchors_.push_back(found);
}

void Spreader::end_names(const Strand& strand, Place place, const Reach& reach) {
  const Exits& found = exits(strand, place, reach);
  if (found.all.empty()) return;
  Lexicon& lexicon = strands.lexicon;
  const std::string written = strands.text(strand);
  const u32 scope = strands.offers[strand.owner].from.scope;
  const u32 style = strands.style(strand);
  // Unknown names differ only in what they cost. Most tokens add a quote or nothing to one; the
  // others are all counted as the longest of them, so that they lead to one point.
  const std::size_t longest = written.size() + found.longest + 2;
  Place common = found.common;
  if (common) {
    const std::span mentioned = strands.offers.ledger.mentioned(scope);
    std::string lowered = lower(written);
    std::vector<NodeId> special;
    for (const Exit& exit : found.all) {
      if (is_common(exit.text, exit.has_name_below) && !is_ordinary(exit, lowered, mentioned))
        special.push_back(exit.node);
    }
    if (!special.empty()) common = common.without(special);
    const auto stop = strands.stop_of_name(strand, lexicon.blurred(longest, false));
    if (common && stop) enter(*stop, common);
  }
  Nodes merged = common.nodes();
  for (const auto& [node, text, has_name_below, whole] : found.all) {
    while (!merged.empty() && merged.front() < node) merged = merged.subspan(1);
    if (is_common(text, has_name_below) && !merged.empty() && merged.front() == node) continue;
    NameInfo described;
    Name name = whole;
    if (name == kNoName) {
      const std::string lowered = lexicon.text_of(written + std::string(text), style);
      name = has_name_below ? lexicon.intern(lowered) : lexicon.find(lowered);
      if (name == kNoName) described = lexicon.described(lowered);
    }
    if (name == kNoName || (!has_name_below && strands.offers.ledger.is_unknown(name, scope))) {
      const NameInfo& info = name == kNoName ? described : lexicon[name];
      name = lexicon.blurred(std::max(info.spelled.size(), text.size() > 1 ? longest : 0),
                             info.is_implicit);
    }
    const std::optional<Stop> stop = strands.stop_of_name(strand, name);
    if (!stop) continue;
    if (language_.patterns[strand.pattern].is_bracketed() && trie_[node].token != kNoToken) {
      spread_.tokens.emplace_back(&trie_[node].token, 1);
      pieces_.push_back({strand, {node}, nullptr, nullptr, stop});
    }
    enter(*stop, {node});
  }
}

// Whether the bare name that it ends is like a blurred one. `lowered` is left as it was.
bool Spreader::is_ordinary(const Exit& exit, std::string& lowered,
                           std::span<const Name> mentioned) {
  Meter::spend(1);
  const Lexicon& lexicon = strands.lexicon;
  Name name = exit.name;
  bool is_implicit = name != kNoName && lexicon[name].is_implicit;
  if (name == kNoName) {
    lowered += lower(exit.text);
    name = lexicon.find(lowered);
    is_implicit = lexicon.is_implicit(lowered);
    lowered.resize(lowered.size() - exit.text.size());
  }
  return !is_implicit && !lexicon.is_known(name) && !std::ranges::binary_search(mentioned, name);
}

const Spreader::Exits& Spreader::exits(const Strand& strand, Place place, const Reach& reach) {
  const bool is_whole = strand.text == kNone;
  const std::array<u64, 3> key{pack(strand.pattern, 2 * is_whole + is_followed_),
                               strand.cursor.states(), place.id(vocabulary)};
  if (const auto known = exits_.find(key); known != exits_.end()) return known->second;
  const Pattern& pattern = language_.patterns[strand.pattern];
  std::vector<Exit> found;
  if (pattern.is_bracketed()) {
    for (const Place before : {place, reach.exits}) {
      const Place closed = before ? before.child(trie_, pattern.closing) : before;
      for (const NodeId node : closed.nodes()) add_exits(strand, place, node, false, found);
    }
  } else if (reach.exits) {
    const ByteSketch next_bytes = reach.exits.next_bytes(trie_);
    for (u32 byte = 0; byte < 256; ++byte) {
      if (!(next_bytes & kSketchOfByte[byte]) || language_.bars[pattern.bar].bytes[byte]) continue;
      const Place past = reach.exits.child(trie_, static_cast<u8>(byte));
      for (const NodeId node : past.nodes()) add_exits(strand, place, node, true, found);
    }
  }
  const auto identity = [](const Exit& exit) { return std::pair(exit.node, exit.text.size()); };
  std::ranges::sort(found, {}, identity);
  found.erase(std::ranges::unique(found, {}, identity).begin(), found.end());
  for (Exit& exit : std::span(found).first(is_whole ? found.size() : 0)) {
    exit.name = strands.lexicon.intern(strands.lexicon.text_of(exit.text, strands.style(strand)));
    names_in_tokens.insert(exit.name, true);
  }
  bytes_ += 160 + bytes_of(found);
  Exits made;
  std::vector<NodeId> common;
  for (const Exit& exit : found) {
    made.longest = std::max(made.longest, exit.text.size());
    if (!pattern.is_quoted() && is_common(exit.text, exit.has_name_below))
      common.push_back(exit.node);
  }
  made.common = Frontier::make(std::move(common), vocabulary, account_, made.frontier);
  made.all = std::move(found);
  return exits_[key] = std::move(made);
}

// Nodes do not know their parents, so a token below `node` is followed from the root. With
// `is_past`, the name ends one byte before the node.
void Spreader::add_exits(const Strand& strand, Place place, NodeId node, bool is_past,
                         std::vector<Exit>& found) const {
  NodeId leaf = node;
  std::size_t height = 0;
  for (; trie_[leaf].token == kNoToken; ++height) leaf = trie_[leaf].first_child;
  std::string_view path = vocabulary.bytes(trie_[leaf].token);
  path.remove_suffix(height + is_past);
  add_exits(strand, place, path, found);
  // What follows the whole terminal may begin with a byte that a name could take.
  for (; is_past && is_followed_ && path.size() > 1; add_exits(strand, place, path, found))
    path.remove_suffix(1);
}

void Spreader::add_exits(const Strand& strand, Place place, std::string_view path,
                         std::vector<Exit>& found) const {
  Meter::spend(8 + path.size());
  const bool is_bracketed = language_.patterns[strand.pattern].is_bracketed();
  const std::size_t first = found.size();
  Lexeme& lexeme = strands.lexeme(strand);
  NodeId at = place.node == Trie::kRootWithoutSpace ? Trie::kRootWithoutSpace : Trie::kRoot;
  for (std::size_t offset = 0; offset < path.size();
       at = trie_.child(at, byte_at(path, offset++))) {
    if (!std::ranges::binary_search(place.nodes(), at)) continue;
    const std::string_view text = path.substr(offset);
    Cursor cursor = strand.cursor;
    if (step_all(lexeme, cursor, text.substr(0, text.size() - is_bracketed)) &&
        lexeme.accepts(cursor))
      found.push_back({kNoNode, text, false});
  }
  const std::bitset<256>& in_names = language_.bars[language_.style(0).bar].bytes;
  const Bar& bar = language_.bars[language_.patterns[strand.pattern].bar];
  const auto is_in_names = [&](const Trie::Node& node) { return in_names[node.byte]; };
  bool has_name_below = false;
  for (NodeId id = trie_[at].first_child; id < trie_[at].children_end(); ++id) {
    if (bar.bytes[trie_[id].byte]) continue;
    has_name_below |=
        is_in_names(trie_[id]) ||
        (trie_[id].children > 0 && std::ranges::any_of(trie_.descendants(id), is_in_names));
  }
  for (Exit& exit : std::span(found).subspan(first)) exit = {at, exit.text, has_name_below};
}

const ListWalk& Spreader::walk(const WordList& list, LiteralCursor cursor, Place place, u32 bar) {
  const std::array<u64, 4> key{reinterpret_cast<std::uintptr_t>(&list), place.id(vocabulary),
                               pack(cursor.begin, cursor.end),
                               pack(cursor.depth, 2 * bar + is_followed_)};
  if (const ListWalk* const* known = walk_index_.find(key)) return **known;
  ListWalk found;
  if (cursor.begin < cursor.end) follow(list, cursor, place, bar, found);
  bytes_ += sizeof found + bytes_of(found.tokens) + bytes_of(found.cursors) + bytes_of(found.ends);
  return **walk_index_.insert(key, &walks_.emplace_back(std::move(found))).first;
}

void Spreader::follow(const WordList& list, LiteralCursor cursor, Place place, u32 bar,
                      ListWalk& found) {
  const Literals& literals = list.literals;
  for (u32 at = cursor.begin + literals.has_ended(cursor); at < cursor.end;) {
    Meter::spend(1);
    const LiteralCursor branch = literals.branch(cursor, at);
    const u8 given = byte_at(literals[at], cursor.depth);
    at = branch.end;
    const bool has_capital = list.ignores_case && given >= 'a' && given <= 'z';
    for (u32 is_capital = 0; is_capital <= has_capital; ++is_capital) {
      const auto byte = static_cast<u8>(is_capital ? given ^ 0x20 : given);
      const Place next = language_.bars[bar].bytes[byte] ? Place{} : place.child(trie_, byte);
      if (!next) continue;
      for (const TokenId token : next.tokens(trie_)) {
        found.tokens.push_back(token);
        found.cursors.push_back(branch);
      }
      if (!next.has_children(trie_)) continue;
      // What follows the whole terminal is never barred.
      if (literals.has_ended(branch) &&
          (is_followed_ ||
           (next.next_bytes(trie_) & language_.bars[list.entry(branch.begin).bar].others)))
        found.ends.emplace_back(branch.begin, next);
      follow(list, branch, next, language_.no_bar(), found);
    }
  }
}

}  // namespace mw::names
