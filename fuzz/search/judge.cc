#include "fuzz/search/judge.h"

namespace unplug::fuzz {
namespace {

class MappedJudge final : public Judge {
 public:
  using Map = std::function<faults::Sequence(faults::Sequence)>;
  MappedJudge(std::shared_ptr<Judge> judge, Map original)
      : judge_(std::move(judge)), original_(std::move(original)) {}

  CheckResult Check(const CheckedState& state) override { return judge_->Check(Mapped(state)); }
  Traits traits() const override { return judge_->traits(); }
  std::optional<uint64_t> KeyOf(const CheckedState& state) override {
    return judge_->KeyOf(Mapped(state));
  }
  void Submit(const CheckedState& state, const faults::DiskState& before,
              const faults::CrashPlan& plan) override {
    judge_->Submit(Mapped(state), before, plan);
  }
  std::string Recheck(const CheckedState& state) override { return judge_->Recheck(Mapped(state)); }
  void LimitTime(Seconds time) override { judge_->LimitTime(time); }
  std::shared_ptr<Judge> OfNextLife() override {
    return AtOtherPoints(judge_->OfNextLife(), original_);
  }
  void Save(const CheckedState* state, Case& saved) override {
    const CheckedState mapped = Mapped(*state);
    judge_->Save(&mapped, saved);
  }

 private:
  CheckedState Mapped(CheckedState state) const {
    state.point = original_(state.point);
    state.first_harm = original_(state.first_harm);
    return state;
  }

  std::shared_ptr<Judge> judge_;
  Map original_;
};

}  // namespace

CheckedState CheckedState::Of(const faults::CrashState& state, bool thorough) {
  const faults::CrashPlan& plan = state.plan;
  return {.disk = state.disk,
          .point = state.point(),
          .first_harm = plan.harms.empty() ? state.point() : plan.harms[0].operation,
          .lied = state.lied,
          .thorough = thorough,
          .killed = plan.kind != faults::CrashPlan::Kind::kPowerLoss,
          .damage = plan.harms.empty() ? plan.damage : std::nullopt};
}

std::shared_ptr<Judge> AtOtherPoints(std::shared_ptr<Judge> judge, MappedJudge::Map original) {
  return std::make_shared<MappedJudge>(std::move(judge), std::move(original));
}

}  // namespace unplug::fuzz
