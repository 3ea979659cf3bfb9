from tropism import UCB1, EpsilonGreedy, State, Total
from tropism.behaviours import back_left, back_right, bounce, cruise

print("ready")


def waddle(bot):
    while True:
        yield bot.drive(70, 30 + bot.compass, ms=300)
        yield bot.drive(30, 70, ms=300)


def blocked(bot):
    return bot.range_mm < 150 or bot.bump_left


STATES = [
    State(
        "escape",
        [back_left, back_right],
        when=blocked,
        trial_ms=1000,
        policy=EpsilonGreedy,
        reward=lambda bot: bot.light_left,
    ),
    State(
        "forage",
        [cruise, bounce, waddle],
        policy=UCB1,
        reward=Total(lambda bot: bot.found_food),
        rewards=(0, 5),
    ),
]
