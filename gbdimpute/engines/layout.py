"""A model's terms sorted by structure, so that no matrix over all rows is ever formed."""

import numpy as np

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.models.description import Model, Term

FLAT_PRECISION = 1e-10
_CHUNK = 1_000_000  # numbers


class Layout:
    """Cells padded into one block of slots for each unit: units with data, and targets, first.

    Every term is one of three kinds:

    - *local*: no two units share an effect, so its covariance is block-diagonal;
    - *between*: constant within each unit, so it is one matrix over units;
    - *feature*: anything else, such as a shared trend. Its few effects join the coefficients.
    """

    def __init__(self, model: Model, columns: Mask | None = None) -> None:
        self.model = model
        self._place_cells()
        self._find_studies()
        kinds = [self._kind(term) for term in model.terms]
        self.local, self.between, features = (
            [k for k, found in enumerate(kinds) if found == kind]
            for kind in ("local", "between", "feature")
        )
        units, slots = self.cells.shape
        self.local_kernels = np.array(
            [model.terms[k].covariance(self.cells) for k in self.local]
        ).reshape(-1, units, slots, slots)
        self.between_kernels = np.array(
            [model.terms[k].covariance(self.cells[:, 0]) for k in self.between]
        ).reshape(-1, units, units)
        self.inner_kernels = self.between_kernels[:, : self.observed, : self.observed].copy()
        self.cross_kernels = self.between_kernels[:, self.observed :, : self.observed].copy()
        self._gather_features(features, model.active if columns is None else columns)

    def _place_cells(self) -> None:
        model = self.model
        used = np.union1d(model.cell, model.targets)
        with_data = np.unique(model.row_unit)
        self.observed = len(with_data)
        self.units = np.concatenate([with_data, np.setdiff1d(model.unit[used], with_data)])
        position = np.empty(model.unit.max() + 1, int)
        position[self.units] = np.arange(len(self.units))
        used = used[np.lexsort([~np.isin(used, model.targets), position[model.unit[used]]])]
        block = position[model.unit[used]]
        first = np.searchsorted(block, np.arange(len(self.units)))
        slot = np.arange(len(used)) - first[block]
        slots = slot.max() + 1
        # Spare slots repeat the unit's first cell. No row reaches them, so they carry no weight.
        self.cells = np.repeat(used[first][:, None], slots, axis=1)
        self.cells[block, slot] = used
        flat = np.empty(len(model.unit), int)
        flat[used] = block * slots + slot
        self.row_slot, self.target_slot = flat[model.cell], flat[model.targets]
        self.row_block = self.row_slot // slots
        counts = np.bincount(self.row_slot, minlength=self.observed * slots)
        self.seen = counts.reshape(self.observed, slots) > 0

    def _find_studies(self) -> None:
        """Tell the terms with one effect per row from the one that groups rows into studies."""
        self.row_terms: list[int] = []
        self.study_term: int | None = None
        for k, term in enumerate(self.model.study_terms, len(self.model.terms)):
            groups, study = np.unique(
                self.row_block * (term.group.max() + 1) + term.group, return_inverse=True
            )
            if len(groups) == len(term.group):
                self.row_terms.append(k)
                continue
            if self.study_term is not None:
                raise ValueError("Only one study term may group rows")
            self.study_term, self.study = k, study
            self.study_block = groups // (term.group.max() + 1)

    def _kind(self, term: Term) -> str:
        if self.model.is_local(term):
            return "local"
        indexes = (term.group[self.cells], term.level[self.cells])
        return "between" if all((x == x[:, :1]).all() for x in indexes) else "feature"

    def _gather_features(self, terms: list[int], columns: Mask) -> None:
        model = self.model
        self.columns = np.flatnonzero(columns)
        priors = [list(model.coefficients.values())[j] for j in self.columns]
        blocks = [model.design[self.cells][..., self.columns]]
        owners: list[int] = []
        for k in terms:
            term = model.terms[k]
            group, basis = term.group[self.cells], term.factor[term.level[self.cells]]
            for label in np.unique(group):
                blocks.append(basis * (group == label)[..., None])
                owners += [k] * basis.shape[-1]
        self.features = np.concatenate(blocks, axis=-1)
        self.feature_term = np.array(owners, int)
        normal = np.array([p.parameters or (0.0, FLAT_PRECISION**-0.5) for p in priors])
        self.prior_mean = np.concatenate([normal[:, 0], np.zeros(len(owners))])
        self._precision = normal[:, 1] ** -2.0

    def prior_precision(self, sds: Floats) -> Floats:
        fixed = np.broadcast_to(self._precision, (*sds.shape[:-1], len(self._precision)))
        return np.concatenate([fixed, sds[..., self.feature_term] ** -2.0], axis=-1)

    def locate(self, slots: Ints) -> tuple[Ints, Ints, int]:
        """Flat positions as a block and a slot, and how many slots of each block cover them."""
        block, slot = np.divmod(slots, self.cells.shape[1])
        return block, slot, slot.max(initial=0) + 1

    def chunks(self, count: int) -> list[Ints]:
        """Points to work on together: enough to hide Python's overhead, few enough for a cache."""
        units, slots, features = self.features.shape
        each = units * (self.observed + 4 * slots * (slots + features)) + 40 * len(self.row_slot)
        each += slots**2 * len(self.study_block) if self.study_term is not None else 0
        return np.array_split(np.arange(count), min(count, 1 + count * each // _CHUNK))

    def features_of(self, active: Mask) -> Ints:
        """The features of a model with these columns of the design."""
        always = np.ones(len(self.feature_term), bool)
        return np.flatnonzero(np.concatenate([active[self.columns], always]))

    def padded(self, active: Mask) -> Ints:
        """The features of several such models, in rows of one length, padded with -1."""
        chosen = [self.features_of(each) for each in active]
        width = max(map(len, chosen))
        return np.array([np.pad(row, (0, width - len(row)), constant_values=-1) for row in chosen])


def in_slots(values: Floats, slots: Ints) -> Floats:
    """Pick from units x slots by flat position."""
    return values.reshape(*values.shape[:-2], -1)[..., slots]
