"""A reference endgame solver: enumerate every position, then do retrograde analysis."""


def _make_key(game, count_bouts):
    cards = game.hands, frozenset(game.table), game.shown_trumps, bool(game.discards)
    return (
        *cards,
        game.attacker,
        game.taken,
        game.result,
        count_bouts and game.bouts_without_discard,
    )


class ReferenceSolver:
    """Treats a cycle as a draw. With `count_bouts` it follows the 60-bout rule."""

    def __init__(self, count_bouts=False):
        self.count_bouts, self.duraks = count_bouts, {}

    def get_value(self, game, seat):
        """Return 1, 0 or -1 for `seat` under optimal play."""
        if _make_key(game, self.count_bouts) not in self.duraks:
            self._solve(game)
        duraks = self.duraks[_make_key(game, self.count_bouts)]
        return -1 if seat in duraks else int(bool(duraks))

    def _solve(self, root):
        graph, stack = {}, [(_make_key(root, self.count_bouts), root)]
        while stack:
            key, game = stack.pop()
            if game.result:
                self.duraks[key] = game.result.durak
            elif key not in graph and key not in self.duraks:
                (mover,) = game.waiting_on
                successors = [game.play(mover, move) for move in game.legal_moves(mover)]
                for successor in successors:
                    successor.bouts_without_discard *= self.count_bouts
                keys = [_make_key(successor, self.count_bouts) for successor in successors]
                graph[key] = mover, keys
                stack += zip(keys, successors, strict=True)
        unsolved_count = None
        while unsolved_count != len(graph):
            unsolved_count = len(graph)
            for key, (mover, keys) in reversed(list(graph.items())):
                results = [self.duraks.get(successor) for successor in keys]
                wins = [duraks for duraks in results if duraks and mover not in duraks]
                if wins or all(results):
                    self.duraks[key] = (wins or results)[0]
                    del graph[key]
        self.duraks.update(dict.fromkeys(graph, ()))


def can_force(game, seat, min_value, cache):
    """Search depth first, for longer endgames. It requires no transfers, which allow cycles."""
    if game.result:
        duraks = game.result.durak
        return (-1 if seat in duraks else int(bool(duraks))) >= min_value
    key = _make_key(game, False), seat, min_value
    if key not in cache:
        (mover,) = game.waiting_on
        successors = (game.play(mover, move) for move in game.legal_moves(mover))
        quantifier = any if mover == seat else all
        cache[key] = quantifier(
            can_force(successor, seat, min_value, cache) for successor in successors
        )
    return cache[key]
