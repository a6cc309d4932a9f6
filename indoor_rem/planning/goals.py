"""What is left to do on a floor, given where the robot has been, failed and turned back."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from indoor_rem.core import FloorPlan, Pose
from indoor_rem.core.grid import OCCUPIED, UNKNOWN
from indoor_rem.planning.area import Area
from indoor_rem.planning.ground import Ground
from indoor_rem.planning.link_watch import MARGIN_DB
from indoor_rem.planning.needs import Known, find_needs
from indoor_rem.planning.sweeps import Place
from indoor_rem.planning.tour import plan_tour
from indoor_rem.planning.ways import Ways, without

ON_GROUND_M = 0.75  # the robot must be this near to where the map says that it fits
HEARD_CELL_M = 0.25
VISITED_M = 0.4
FAILED_M, FAILED_AGAIN_M = 1.0, 2.0  # are left around a failure; more if it is not the first thereabouts
WEAK_M = 0.9  # are kept from a place where the link was about to drop
GOOD_MARGIN_DB = 8.0
SHORTEST_LEG_M, LONGEST_LEG_M = 0.6, 8.0
SWATH_M = 2.5  # of new ground along a metre of driving, on average
FOOTPRINT = 0.05 * (np.argwhere(np.ones((7, 7))) - 3)  # points that a robot surely covers

Disc = tuple[float, float, float]  # x, y and radius


@dataclass(frozen=True, eq=False)
class Outlook:
    """The masks are laid out as `ground.floor`."""

    ground: Ground
    stops: np.ndarray  # (n, 2); none once the floor is settled
    path: np.ndarray
    floor: np.ndarray  # all that the robot may drive over
    unsurveyed: np.ndarray  # of that
    beyond_link: np.ndarray  # unsurveyed, and only to be reached where the link is too weak
    metres_left: float  # an estimate, with the way home
    has_frontier: bool

    @property
    def surveyed_share(self) -> float:
        return 1 - (self.unsurveyed | self.beyond_link).sum() / max((self.floor | self.beyond_link).sum(), 1)


class Goals:
    """With `drop_dbm`, the robot is kept off ground where its link would drop."""

    def __init__(self, drop_dbm: float | None = None) -> None:
        self.plan: FloorPlan | None = None
        self.area: Area | None = None
        self.known = Known()
        self.exploring = False  # the plan is a SLAM's, so its frontiers are worth a visit
        self.to_retry: list[Disc] = []
        self.unreachable: list[Disc] = []
        self.weak: list[Disc] = []
        self.drop_dbm = drop_dbm
        self._heard: dict[tuple[int, int], tuple[float, float, float]] = {}  # x, y and when
        self._stale_until: float | None = None  # on patrol, what was heard by then is due again
        self._turned_at: list[Place] = []
        self._visited: list[Disc] = []
        self._stops = np.empty((0, 2))
        self._made: tuple[tuple, Ground] | None = None

    @property
    def ground(self) -> Ground:
        assert self.plan
        inputs = self.plan, self.area, self.exploring
        if not self._made or self._made[0] != inputs:
            driven = self._heard_table()[:, :2] if self.exploring else None
            self._made = inputs, Ground(self.plan, self.area, driven)
        return self._made[1]

    def is_in_a_wall(self, place: Place) -> bool:
        """As a goal on unknown ground may turn out to be."""
        return bool(self.plan and (self.plan.at(place + FOOTPRINT, UNKNOWN) == OCCUPIED).any())

    def is_on_ground(self, place: Place) -> bool:
        return self.ground.node_near(place, ON_GROUND_M) is not None

    def note_heard(self, place: Place, now: float) -> None:
        self._heard[round(place[0] / HEARD_CELL_M), round(place[1] / HEARD_CELL_M)] = *place, now

    def note_visit(self, stop: Place, now: float) -> None:
        """No stop is made twice, whatever came of it, so every survey ends."""
        self.rule_out(stop)
        self.note_heard(stop, now)

    def rule_out(self, stop: Place) -> None:
        self._visited.append((*stop, VISITED_M))

    def note_failure(self, goal: Place, is_retry: bool) -> None:
        failures = self.to_retry + self.unreachable
        has_neighbour = any(math.dist(goal, each[:2]) < FAILED_M + FAILED_AGAIN_M for each in failures)
        disc = (*goal, FAILED_AGAIN_M if has_neighbour else FAILED_M)
        (self.unreachable if is_retry else self.to_retry).append(disc)

    def note_weak_link(self, place: Place) -> None:
        """Where the map has a good AP, the radio may only have been slow to roam, and gets another chance."""
        level = self.known.level.at(np.array([place]), np.nan)[0] if self.known.level else math.nan
        is_first = all(math.dist(place, other) > 2 * WEAK_M for other in self._turned_at)
        self._turned_at.append(place)
        if not (is_first and self.drop_dbm and level > self.drop_dbm + GOOD_MARGIN_DB):
            self.weak.append((*place, WEAK_M))

    def take_retry(self, here: Place) -> Place | None:
        """The nearest of the goals that have failed once, unless it has turned out to be no floor."""
        self.to_retry = [disc for disc in self.to_retry if not self.is_in_a_wall(disc[:2])]
        self.to_retry.sort(key=lambda disc: -math.dist(disc[:2], here))
        return self.to_retry.pop()[:2] if self.to_retry else None

    def age(self) -> None:
        """Make the stalest ground due again: first what only earlier surveys heard, then the older half."""
        if self._stale_until is None:
            self._stale_until = -math.inf
        elif fresh := [when for *_, when in self._heard.values() if when > self._stale_until]:
            self._stale_until = float(np.median(fresh))
        self._visited.clear()

    def look_ahead(self, here: Place, home: Place) -> Outlook | None:
        """None if the robot is not on the plan's drivable ground."""
        ground = self.ground
        if (start := ground.node_near(here, ON_GROUND_M)) is None:
            return None
        barred = self._barred(here)
        ways = Ways(without(ground.graph, barred), start)
        floor = anywhere = ground.floor_beside(np.isfinite(ways.metres))
        if barred.any():
            anywhere = ground.floor_beside(np.isfinite(Ways(ground.graph, start).metres))

        heard = self._heard_table()
        if self._stale_until is None:
            needs = find_needs(ground, self.known, heard[:, :2], self.exploring)
        else:
            needs = find_needs(ground, Known(), heard[heard[:, 2] > self._stale_until, :2])
        unsurveyed = needs.far > 0
        may_stop = ground.has_room & ~ground.nodes_around(self._visited + self.to_retry + self.unreachable)
        earlier = [node for stop in self._stops if (node := ground.node_near(stop, VISITED_M)) is not None]
        tour = plan_tour(ground, needs.within(floor), ways, may_stop, home, earlier)

        self._stops, path = ground.places[tour.stops], ground.places[tour.path]
        metres = sum(math.dist(*leg) for leg in pairwise([here, *path.tolist(), home]))
        if tour.stops:  # the tour may be of only a part of the floor
            metres = max(metres, (unsurveyed & floor).sum() * ground.cell_m2 / SWATH_M)
        beyond_link = unsurveyed & anywhere & ~floor
        has_frontier = bool((ground.frontier & anywhere).any())
        return Outlook(
            ground, self._stops, path, floor, unsurveyed & floor, beyond_link, metres, has_frontier
        )

    def most_legs(self, here: Place, stop: Place) -> int:
        """How many goals it can take to get there, if all goes well."""
        return len(self._path(here, stop, self._barred(here)))

    def leg_toward(self, here: Place, stop: Place, longest_m: float = LONGEST_LEG_M) -> Pose | None:
        """The next goal for Nav2: the farthest place on the way that is in a straight line from here.

        Nav2 knows nothing of the area or the link, and given a goal round a corner may take any way to it.
        None if there is no way.
        """
        ground, barred = self.ground, self._barred(here)
        if not (path := self._path(here, stop, barred)):
            return None
        may_stop = ground.has_room & ~ground.nodes_around(self.to_retry + self.unreachable)
        on_the_way = [
            tuple(ground.places[node].tolist())
            for node in path[:-1]
            if may_stop[node]
            and min(math.dist(ground.places[node], place) for place in (here, stop)) >= SHORTEST_LEG_M
        ]
        places = [*on_the_way, stop]
        x, y = next(
            (
                place
                for place in reversed(places)
                if math.dist(here, place) <= longest_m
                and self._is_clear(ground.places[path[0]], place, barred)
            ),
            places[0],
        )
        return Pose(x, y, math.atan2(y - here[1], x - here[0]))

    def _heard_table(self) -> np.ndarray:
        return np.reshape(list(self._heard.values()), (-1, 3))

    def _path(self, here: Place, stop: Place, barred: np.ndarray) -> list[int]:
        start, end = (self.ground.node_near(place, ON_GROUND_M) for place in (here, stop))
        if start is None or end is None:
            return []
        graph = without(self.ground.graph, barred)
        for limit_m in (2 * LONGEST_LEG_M, math.inf):  # most stops are near
            if np.isfinite((ways := Ways(graph, start, limit_m)).metres[end]):
                return ways.to(end)
        return []

    def _is_clear(self, start: np.ndarray, end: Place, barred: np.ndarray) -> bool:
        ground = self.ground
        line = np.linspace(start, end, 2 + int(math.dist(start, end) / ground.drivable.resolution))
        if not ground.drivable.at(line[:-1], False).all():
            return False
        return not (barred.any() and barred[[ground.node_near(point, math.inf) for point in line[1:]]].any())

    def _barred(self, here: Place) -> np.ndarray:
        """A mask of the nodes where the link would drop. The map's guess yields to what the robot found."""
        ground = self.ground
        if self.drop_dbm is None:
            return np.zeros(len(ground.places), bool)
        barred = ground.nodes_around(self.weak)
        if self.known.level:
            driven = ground.nodes_around([(x, y, VISITED_M) for x, y, _ in self._heard.values()])
            barred |= (self.known.level.at(ground.places, np.nan) < self.drop_dbm + MARGIN_DB) & ~driven
        return barred & ~ground.nodes_around([(*here, VISITED_M)])
