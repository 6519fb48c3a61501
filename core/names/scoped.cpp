#include "names/almanac.h"

namespace mw::names {

Compiled compile(Words numbers, std::span<const std::string_view> texts, const Alphabet& alphabet,
                 const Limits& limits) {
  const auto language = std::make_shared<const Language>(numbers, texts, alphabet, limits);
  Lexicon lexicon(*language, alphabet, limits);
  Ledger ledger(lexicon);
  Runner runner(ledger);
  const Cost cost = Finisher(runner).cost(runner.start());
  if (cost == 0) throw Misuse("a scoped terminal must not match the empty text");
  return {language, cost};
}

struct Reader::Parts {
  Parts(const Language& language, const Vocabulary& vocabulary, const Limits& limits)
      : vocabulary_id(vocabulary.id()),
        lexicon(language, vocabulary.alphabet(), limits),
        spreader(strands, vocabulary) {}

  std::size_t bytes() const {
    return lexicon.bytes() + ledger.bytes() + runner.bytes() + finisher.bytes() + offers.bytes() +
           strands.bytes() + spreader.bytes() + sifter.bytes() + almanac.bytes();
  }

  u64 vocabulary_id;
  Lexicon lexicon;
  Ledger ledger{lexicon};
  Runner runner{ledger};
  Finisher finisher{runner};
  Offers offers{finisher};
  Strands strands{offers};
  Spreader spreader;
  Sifter sifter{spreader};
  Almanac almanac{spreader, sifter};
};

// Whoever takes the parts has them alone.
struct Reader::Spare : Tenant {
  std::atomic<bool> is_taken{false};
  std::unique_ptr<Parts> parts;
};

Reader::Reader(const Language& language, const Vocabulary& vocabulary, const Limits& limits)
    : limits_(limits) {
  const auto spare = std::static_pointer_cast<Spare>(language.spare_reader.find(limits));
  if (spare && !spare->is_taken.exchange(true)) {
    language.spare_reader.store(nullptr);
    parts_ = std::move(spare->parts);
  }
  if (parts_ && parts_->vocabulary_id == vocabulary.id()) {
    parts_->sifter.forget_scales();
    inherited_bytes_ = parts_->bytes();
  } else {
    parts_ = std::make_unique<Parts>(language, vocabulary, limits);
  }
}

Reader::~Reader() try {
  const std::size_t bytes = parts_->bytes();
  if (bytes > static_cast<u64>(std::min(limits_.cache_bytes, limits_.matcher_bytes)) / 4) return;
  const CacheSlot& slot = parts_->lexicon.language.spare_reader;
  if (const auto other = slot.find(limits_); other && other->account.bytes() > bytes) return;
  const auto spare = std::make_shared<Spare>();
  spare->account.charge(bytes);
  spare->parts = std::move(parts_);
  slot.store(spare);
} catch (const std::bad_alloc&) {
  return;
}

bool Reader::step(u32& state, u8 byte) {
  state = parts_->strands.step(state, byte);
  return state != kNone;
}

bool Reader::can_end(u32 state) { return parts_->strands.is_complete(state); }

std::string Reader::ending(u32 state) {
  std::optional<std::string> best;
  parts_->strands.for_each_ending(state, false, [&](std::string_view text) {
    if (!best || std::pair(text.size(), text) < std::pair(best->size(), std::string_view(*best)))
      best = text;
    return false;
  });
  if (!best) throw Misuse("a scoped terminal treats an unknown name unlike the others");
  return *best;
}

void Reader::for_each_ending(u32 state, const std::function<bool(std::string_view)>& is_enough) {
  parts_->strands.for_each_ending(state, true, is_enough);
}

const Spread& Reader::spread(u32 state, Place place, bool is_followed) {
  return parts_->almanac.spread(state, place, is_followed);
}

Cost Reader::dearest() { return parts_->almanac.dearest(); }

void Reader::sift(u32 state, Place place, const Scale& scale, Bits& fitting) {
  parts_->almanac.sift(state, place, scale, fitting);
}

std::size_t Reader::bytes() const { return parts_->bytes() - inherited_bytes_; }

}  // namespace mw::names
