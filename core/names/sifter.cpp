#include "names/sifter.h"

namespace mw::names {

struct Lengths {
  explicit Lengths(const Vocabulary& vocabulary) : id(vocabulary.id()) {
    const auto row_of = [&](u32 length) -> Bits& {
      Bits& row = up_to[length];
      row.resize(vocabulary.words());
      return row;
    };
    row_of(0);
    for (TokenId token{}; token < vocabulary.size(); ++token)
      set_bit(row_of(size32(vocabulary.bytes(token))).data(), token);
    for (auto row = std::next(up_to.begin()); row != up_to.end(); ++row)
      or_words(row->second.data(), std::prev(row)->second.data(), vocabulary.words());
  }

  const Bits& at_most(i64 bytes) const {
    return std::prev(up_to.upper_bound(static_cast<u32>(std::min<i64>(bytes, kNone))))->second;
  }

  u64 id;
  std::map<u32, Bits> up_to;
};

namespace {

constexpr u32 kLongestCharacter = 4;
constexpr std::size_t kMostVocabulariesKept = 4;

Cost bytes_left_after(Lexeme& lexeme, const Cursor& cursor, const Reach& reach) {
  return lexeme.bytes_for(std::max(reach.chars_left, lexeme.chars_left(cursor))) +
         (reach.splits_characters ? kLongestCharacter : 0);
}

}  // namespace

const Lengths& Sifter::lengths() {
  if (lengths_) return *lengths_;
  static std::mutex mutex;
  static auto& kept = *new std::deque<std::shared_ptr<const Lengths>>;
  const std::lock_guard lock(mutex);
  const auto found =
      std::ranges::find_if(kept, [&](const auto& one) { return one->id == vocabulary_.id(); });
  lengths_ = found != kept.end() ? *found : kept.emplace_back(new Lengths(vocabulary_));
  if (kept.size() > kMostVocabulariesKept) kept.pop_front();
  return *lengths_;
}

u32 Sifter::longest_token(const Reach& reach) {
  const u64 key = reinterpret_cast<std::uintptr_t>(&reach);
  if (const u32* known = longest_.find(key)) return *known;
  u32 longest = 0;
  for (const TokenId token : reach.tokens)
    longest = std::max(longest, size32(vocabulary_.bytes(token)));
  if (reach.is_wide()) {
    row_.assign(vocabulary_.words(), 0);
    add_reach(row_.data(), reach, vocabulary_.words());
    longest = std::ranges::partition_point(lengths().up_to, [&](const auto& shorter) {
                u32 longer = 0;
                for (u32 at = 0; at < row_.size(); ++at) longer |= row_[at] & ~shorter.second[at];
                return longer != 0;
              })->first;
  }
  return *longest_.insert(key, longest).first;
}

u32 Sifter::slack(const Strand& strand) const {
  const bool is_quoted = offers_.language.patterns[strand.pattern].is_quoted();
  return kLongestCharacter - 1 + Strands::kMostAddedLetters + (is_quoted ? 2 : 0);
}

// Each sum has one byte for a space before the finisher's way.
Cost Sifter::dearest(const Piece& piece) {
  const Strand& strand = piece.strand;
  if (piece.stop) return 1 + offers_.scout.cost(piece.stop->config);
  if (piece.walk) {
    const Offer& offer = offers_[strand.owner];
    return offer.list->literals.longest() - strand.literal.depth + 1 + offer.dearest;
  }
  if (strand.kind != Strand::kName) {
    return plus(bytes_left_after(strands_.lexeme(strand), strand.cursor, *piece.reach), 1,
                offers_.scout.cost(strands_.stop_of_pattern(strand).config));
  }
  const Offer& offer = offers_[strand.owner];
  const Cost length = strands_.text(strand).size() + longest_token(*piece.reach) + slack(strand);
  Cost most = 0;
  for (const Name name : offers_.stand_ins(offer, strands_.style(strand))) {
    const Scout::Report way = offers_.scout.report(*offers_.after(offer, name));
    most = std::max(most, slack(strand) + 1 + way.cost + way.echoes * length);
  }
  return most;
}

Cost Sifter::dearest() {
  Cost most = 0;
  for (const Piece& piece : spreader_.pieces()) most = std::max(most, dearest(piece));
  return most;
}

u64 Sifter::tokens_on_way(u32 bar, u32 way) {
  const std::array key{pack(way, finisher_.needs_space(bar, way)), u64{scale_->id}};
  if (const u64* known = counts_.find(key)) return *known;
  u64 tokens = 0;
  finisher_.for_each_piece(bar, way, [&](std::string_view text, std::size_t name) {
    tokens = plus(tokens, name, name > 0 ? scale_->alone(text) : scale_->to_end(text));
  });
  return *counts_.insert(key, tokens).first;
}

u64 Sifter::tokens_after(const Strand& strand, const std::optional<Stop>& stop, u64 enough) {
  u64 fewest = kImpossible;
  for (const Policy policy : {Policy::kWritten, Policy::kLoaded}) {
    if (!stop || fewest <= enough) break;
    if (const u32 way = finisher_.way(stop->config, policy); way != kNone)
      fewest = std::min(fewest, tokens_on_way(strands_.bar_in_plans(strand, *stop), way));
  }
  return fewest;
}

u64 Sifter::tokens_in_rest(const WordList& list, u32 at, u32 depth) {
  const std::array<u64, 2> key{reinterpret_cast<std::uintptr_t>(&list), pack(at, depth)};
  if (const u64* known = rests_.find(key)) return *known;
  return *rests_.insert(key, scale_->alone(list.literals[at].substr(depth))).first;
}

// Whether the rest of a word does, with so many tokens after it.
bool Sifter::fits(const WordList& list, u32 at, u32 depth, u64 after) {
  if (after > scale_->limit) return false;
  const u64 room = scale_->limit - after;
  return list.literals[at].size() - depth <= room ||
         (room > 0 && tokens_in_rest(list, at, depth) <= room);
}

void Sifter::sift(const Scale& scale, Bits& fitting) {
  scale_ = &scale;
  fitting_ = fitting.data();
  const u64 beyond = scale.to_end("");
  for (const Piece& piece : spreader_.pieces()) {
    const bool is_loose = plus(dearest(piece), beyond) <= scale.limit;
    if (piece.stop) {
      if (is_loose || tokens_after(piece.strand, piece.stop, scale.limit) <= scale.limit)
        set_bit(fitting_, vocabulary_.trie()[piece.place.node].token);
    } else if (is_loose && piece.reach) {
      add_reach(fitting_, *piece.reach, vocabulary_.words());
    } else if (is_loose) {
      for (const TokenId token : piece.walk->tokens) set_bit(fitting_, token);
    } else if (piece.walk) {
      sift_list(piece);
    } else if (piece.strand.kind == Strand::kName) {
      sift_name(piece);
    } else {
      sift_pattern(piece);
    }
  }
}

void Sifter::sift_pattern(const Piece& piece) {
  const Strand& strand = piece.strand;
  Lexeme& lexeme = strands_.lexeme(strand);
  const Cost inside = bytes_left_after(lexeme, strand.cursor, *piece.reach);
  const u64 enough = scale_->limit - std::min(scale_->limit, inside);
  const u64 after = tokens_after(strand, strands_.stop_of_pattern(strand), enough);
  if (after > scale_->limit) return;
  if (after + inside <= scale_->limit)
    return add_reach(fitting_, *piece.reach, vocabulary_.words());
  tokens_left_.clear();
  for (const NodeId node : piece.place.nodes())
    sift_below(lexeme, strand.cursor, node, scale_->limit - after);
}

void Sifter::sift_below(Lexeme& lexeme, const Cursor& from, NodeId parent, u64 room) {
  const Trie& trie = vocabulary_.trie();
  Meter::spend(1 + trie[parent].children / 2u);
  for (NodeId id = trie[parent].first_child; id < trie[parent].children_end(); ++id) {
    Cursor cursor = from;
    if (!lexeme.step(cursor, trie[id].byte)) continue;
    if (trie[id].token != kNoToken) {
      const u64 key = mix(cursor.states(), cursor.least);
      const u64* left = tokens_left_.find(key);
      if (!left) left = tokens_left_.insert(key, scale_->alone(rest_of(lexeme, cursor))).first;
      if (*left <= room) set_bit(fitting_, trie[id].token);
    }
    if (trie[id].children > 0) sift_below(lexeme, cursor, id, room);
  }
}

void Sifter::sift_list(const Piece& piece) {
  const Offer& offer = offers_[piece.strand.owner];
  const WordList& list = *offer.list;
  const u64 enough = scale_->limit - std::min<u64>(scale_->limit, list.literals.longest());
  // Words of one name and bar have the same after them.
  FlatMap<u64, u64> afters;
  const auto after = [&](u32 at) {
    const WordList::Entry& entry = list.entry(at);
    const u64 key = pack(entry.name, entry.bar);
    if (const u64* known = afters.find(key)) return *known;
    if (entry.name != kNoName && offers_.lexicon[entry.name].is_blurred) return kImpossible;
    const u64 tokens = tokens_after(piece.strand, strands_.stop_of_word(offer, entry), enough);
    return *afters.insert(key, tokens).first;
  };
  const auto& [tokens, cursors, ends] = *piece.walk;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto [begin, end, depth] = cursors[i];
    for (u32 at = begin; at < end && !test_bit(fitting_, tokens[i]); ++at) {
      Meter::spend(1);
      if (fits(list, at, depth, after(at))) set_bit(fitting_, tokens[i]);
    }
  }
}

i64 Sifter::room_for_name(const Strand& strand, u32 style, u32 slack) {
  const Offer& offer = offers_[strand.owner];
  const auto written = static_cast<i64>(strands_.text(strand).size());
  i64 most = -1;
  for (const Policy policy : {Policy::kWritten, Policy::kLoaded}) {
    i64 room = kNone;
    for (const Name name : offers_.stand_ins(offer, style)) {
      const std::optional<Config> config = offers_.after(offer, name);
      const u32 way = config ? finisher_.way(*config, policy) : kNone;
      const u64 tokens =
          way == kNone ? kImpossible : tokens_on_way(offers_.language.style(0).bar, way);
      if (tokens + slack > scale_->limit) {
        room = -1;
      } else if (const u32 echoes = finisher_[way].echoes; echoes > 0) {
        const auto spare = static_cast<i64>((scale_->limit - tokens - slack) / echoes);
        room = std::min(room, spare + 1 - written - slack);
      }
    }
    most = std::max(most, room);
  }
  return most;
}

void Sifter::sift_name(const Piece& piece) {
  const Strand& strand = piece.strand;
  const u32 words = vocabulary_.words();
  const u32 style = strands_.style(strand);
  const i64 with_slack = room_for_name(strand, style, slack(strand));
  // A bare name that is whole and unknown needs no slack, but it may be an implicit one.
  const bool is_whole = style == 0 && strand.cursor.is_between_characters();
  const i64 without = is_whole ? room_for_name(strand, 1, 0) : -1;
  if (std::max(with_slack, without) > 0) {
    Meter::spend(words / 16);
    row_.assign(words, 0);
    add_reach(row_.data(), *piece.reach, words);
    if (with_slack > 0)
      or_both_words(fitting_, row_.data(), lengths().at_most(with_slack).data(), words);
  }
  if (without > std::max<i64>(with_slack, 0)) {
    for (const TokenId token : vocabulary_.ragged_tokens()) clear_bit(row_.data(), token);
    for (const auto& [list, cursor] : strands_.known_names(strand)) {
      const ListWalk& walk = spreader_.walk(*list, cursor, piece.place, offers_.language.no_bar());
      for (std::size_t i = 0; i < walk.tokens.size(); ++i) {
        if (list->literals.has_ended(walk.cursors[i])) clear_bit(row_.data(), walk.tokens[i]);
      }
    }
    or_both_words(fitting_, row_.data(), lengths().at_most(without).data(), words);
  }
  sift_known_names(piece, room_for_name(strand, 0, 0) < 0);
}

// Where not even a short unknown name fits, a name that the ledger does not hold can do so only by
// being a field or a record, for the finisher to load.
void Sifter::sift_known_names(const Piece& piece, bool is_hopeless) {
  const Strand& strand = piece.strand;
  const Language& language = offers_.language;
  const Op op = offers_[strand.owner].move->op;
  for (const auto& [list, cursor] : strands_.known_names(strand)) {
    const bool is_filtered = is_hopeless && list == &*language.known_spellings;
    if (is_filtered && op != Op::kUse && op != Op::kQualify) continue;
    FlatMap<u64, u64> afters;
    const auto after = [&](Name name) {
      if (const u64* known = afters.find(name)) return *known;
      if (is_filtered && (op == Op::kUse ? language.known[name].holders.empty()
                                         : language.known[name].record == kNone))
        return kImpossible;
      if (afters.size() == Strands::kMostKnownTried || offers_.lexicon[name].is_blurred)
        return kImpossible;
      const u64 length = offers_.lexicon[name].spelled.size() + 2;
      const u64 tokens = tokens_after(strand, strands_.stop_of_name(strand, name, false),
                                      scale_->limit - std::min(scale_->limit, length));
      return *afters.insert(name, tokens).first;
    };
    const ListWalk& walk = spreader_.walk(*list, cursor, piece.place, offers_.language.no_bar());
    for (std::size_t i = 0; i < walk.tokens.size(); ++i) {
      const auto [begin, end, depth] = walk.cursors[i];
      // A token's words all have one style.
      if (list->entry(begin).style != strands_.style(strand)) continue;
      const u32 last = std::min(end, begin + Strands::kMostKnownTried);
      for (u32 at = begin; at < last && !test_bit(fitting_, walk.tokens[i]); ++at) {
        Meter::spend(1);
        if (fits(*list, at, depth, after(list->entry(at).name))) set_bit(fitting_, walk.tokens[i]);
      }
    }
  }
}

}  // namespace mw::names
