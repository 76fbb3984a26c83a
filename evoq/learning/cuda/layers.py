"""A dense layer on the device: forward by tiles of outputs, and backward by strips of inputs.

A layer's bias is its matrix's last row, so the inputs gain a last feature that is always 1.
"""

import triton.language as tl

from evoq.learning import spec
from evoq.learning.cuda.context import cells, jit

BETA1, BETA2, EPSILON = tl.constexpr(spec.BETA1), tl.constexpr(spec.BETA2), tl.constexpr(spec.EPSILON)
MEAN, SQUARE, TARGET = tl.constexpr(spec.MEAN), tl.constexpr(spec.SQUARE), tl.constexpr(spec.TARGET)
LAST_CORRECTION = tl.constexpr(spec.LAST_CORRECTION)


@jit
def product(a: tl.tensor, b: tl.tensor, total: tl.tensor, precision: tl.constexpr) -> tl.tensor:
    """Compute total + a @ b. A layer with one output needs no padding to a matrix."""
    if a.shape[1] == 1:
        total += a * b
    elif a.shape[0] == 1:
        total += tl.sum(tl.trans(a) * b, 0)[None, :]
    elif b.shape[1] == 1:
        total += tl.sum(a * tl.trans(b), 1)[:, None]
    else:
        total = tl.dot(a, b, total, input_precision=precision)
    return total


@jit
def activate(z: tl.tensor, activation: tl.constexpr) -> tl.tensor:
    if activation == "relu":
        z = tl.where(z < 0.0, 0.0, z)  # This keeps a NaN.
    elif activation == "tanh":
        z = 1.0 - 2.0 / (tl.exp(2.0 * z) + 1.0)
    return z


@jit
def inputs(
    ctx: tl.tuple, layout: tl.constexpr, layer: tl.constexpr, k: tl.tensor, columns: tl.tensor
) -> tl.tensor:
    """Get a layer's inputs [k, columns], with 1 for the bias and 0 beyond it."""
    real = k < layer.inputs
    if layer.first is None:
        features = layer.source + k
        if layer.joined > 0:
            own = layer.inputs - layer.joined
            features = tl.where(k < own, features, layer.actions + k - own)
        x = tl.load(cells(ctx, layout, features, columns), real[:, None], 0.0)
    else:
        weights = ctx.networks + layer.first.weights + k
        x = tl.load(weights + layer.first.inputs * layer.inputs, real, 0.0)[:, None]
        for i in tl.static_range(tl.constexpr(layer.first.inputs)):
            observed = tl.load(ctx.activations + (layer.first.source + i) * layout.pitch + columns)
            x = x + tl.load(weights + i * layer.inputs, real, 0.0)[:, None] * observed[None, :]
        x = activate(x, "relu")
    return tl.where(k[:, None] == layer.inputs, 1.0, x)


@jit
def forward(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr, part: tl.tensor) -> None:
    """Compute y = f(Wᵀx) for a strip of outputs and a block of columns."""
    layer: tl.constexpr = stage.layer
    tile: tl.constexpr = stage.tile
    precision: tl.constexpr = tile.precision
    activation: tl.constexpr = stage.activation
    j = part % stage.strips * tile.outputs + tl.arange(0, tile.outputs)
    columns = part // stage.strips * layout.block + tl.arange(0, layout.block)
    real = j[:, None] < layer.outputs
    z = tl.full((tile.outputs, layout.block), 0.0, tl.float32)
    if stage.acting:
        extra = layout.span + tl.arange(0, layout.extra)
        z_extra = tl.full((tile.outputs, layout.extra), 0.0, tl.float32)
    for start in range(0, layer.inputs + 1, tile.inputs):
        k = start + tl.arange(0, tile.inputs)
        weights = ctx.networks + layer.weights + k[None, :] * layer.outputs + j[:, None]
        w = tl.load(weights, real & (k[None, :] <= layer.inputs), 0.0)
        z = product(w, inputs(ctx, layout, layer, k, columns), z, precision)
        if stage.acting:
            z_extra = product(w, inputs(ctx, layout, layer, k, extra), z_extra, precision)
    tl.store(cells(ctx, layout, stage.result + j, columns), activate(z, activation), real)
    if stage.acting and part < stage.strips:
        tl.store(cells(ctx, layout, stage.result + j, extra), activate(z_extra, activation), real)


@jit
def load_slots(adam: tl.constexpr, weights: tl.tensor, real: tl.tensor) -> tl.tuple:
    """Load a tile's two moments and its target."""
    mean = tl.load(weights + MEAN * adam.slot, real, 0.0)
    square = tl.load(weights + SQUARE * adam.slot, real, 0.0)
    target = mean
    if adam.tau is not None:
        target = tl.load(weights + TARGET * adam.slot, real, 0.0)
    return mean, square, target


@jit
def step_size(ctx: tl.tuple, adam: tl.constexpr) -> tl.tensor:
    """Compute Adam's step size, rate·√(1-β₂ᵗ)/(1-β₁ᵗ)."""
    step = tl.minimum(ctx.step // adam.period, LAST_CORRECTION)
    return tl.load(ctx.networks + adam.rate) * tl.load(ctx.corrections + step)


@jit
def adam_update(
    ctx: tl.tuple,
    adam: tl.constexpr,
    size: tl.tensor,
    weights: tl.tensor,
    real: tl.tensor,
    w: tl.tensor,
    slots: tl.tuple,
    gradient: tl.tensor,
) -> None:
    """Store w -= size·m/(√v + ε), and then target += τ·(w - target)."""
    mean, square, target = slots
    mean = BETA1 * mean + (1 - BETA1) * gradient
    square = BETA2 * square + (1 - BETA2) * (gradient * gradient)
    w -= size * mean / (tl.sqrt(square) + EPSILON)
    # Several threads may load one number, so all must have done so before any stores it.
    tl.debug_barrier()
    tl.store(weights, w, real)
    tl.store(weights + MEAN * adam.slot, mean, real)
    tl.store(weights + SQUARE * adam.slot, square, real)
    if adam.tau is not None and ctx.actor_due:
        tl.store(weights + TARGET * adam.slot, target + adam.tau * (w - target), real)


@jit
def backward_strip(
    ctx: tl.tuple,
    layout: tl.constexpr,
    stage: tl.constexpr,
    k: tl.tensor,
    columns: tl.tensor,
    update: tl.constexpr,
) -> tl.tensor:
    """Go along a strip of the matrix, and give the gradient [k, columns] before the inputs' activation.

    With `update`, `columns` is the batch's last block, and each tile is updated once it has been used.
    """
    layer: tl.constexpr = stage.layer
    tile: tl.constexpr = stage.tile
    precision: tl.constexpr = tile.precision
    adam: tl.constexpr = stage.adam
    x = inputs(ctx, layout, layer, k, columns)
    dx = tl.full((tile.inputs, layout.block), 0.0, tl.float32)
    if update:
        size = step_size(ctx, adam)
    for start in range(0, layer.outputs, tile.outputs):
        j = start + tl.arange(0, tile.outputs)
        weights = ctx.networks + layer.weights + k[:, None] * layer.outputs + j[None, :]
        real = (k[:, None] <= layer.inputs) & (j[None, :] < layer.outputs)
        # The product waits for w, so loads that came after it would make a second trip to memory.
        if update:
            slots = load_slots(adam, weights, real)
        w = tl.load(weights, real, 0.0)
        dy = tl.load(cells(ctx, layout, stage.grad + j, columns), j[:, None] < layer.outputs, 0.0)
        # dx = W·dy, and dW = x·dyᵀ
        dx = product(w, dy, dx, precision)
        if update:
            gradient = product(x, tl.trans(dy), tl.full(w.shape, 0.0, tl.float32), precision)
            for earlier in range(0, layout.span - layout.block, layout.block):
                others = earlier + tl.arange(0, layout.block)
                dy = tl.load(cells(ctx, layout, stage.grad + j, others), j[:, None] < layer.outputs, 0.0)
                gradient = product(inputs(ctx, layout, layer, k, others), tl.trans(dy), gradient, precision)
            adam_update(ctx, adam, size, weights, real, w, slots, gradient)
    # A hidden unit came through a ReLU, and an action through tanh.
    grad = tl.where(x <= 0.0, 0.0, dx)
    if layer.joined > 0:
        grad = tl.where(k[:, None] < layer.inputs - layer.joined, grad, dx * (1.0 - x * x))
    return grad


@jit
def propagate(
    ctx: tl.tuple,
    layout: tl.constexpr,
    stage: tl.constexpr,
    k: tl.tensor,
    columns: tl.tensor,
    dx: tl.tensor,
    gradient: tl.tensor,
) -> tl.tensor:
    """Store dx for the layer below or, if that one is recomputed, add to its `gradient` [16, k]."""
    first: tl.constexpr = stage.layer.first
    if stage.layer.first is not None:
        observed = inputs(ctx, layout, first, tl.arange(0, 16), columns)
        # Three TF32 products come close to float32, whose own product has severe bank conflicts here.
        precision: tl.constexpr = "tf32x3" if stage.tile.precision == "tf32" else "ieee"
        gradient = product(observed, tl.trans(dx), gradient, precision)
    elif stage.result is not None:
        tl.store(cells(ctx, layout, stage.result + k, columns), dx, k[:, None] < stage.layer.inputs)
    return gradient


@jit
def backward(ctx: tl.tuple, layout: tl.constexpr, stage: tl.constexpr, part: tl.tensor) -> None:
    """A strip of inputs owns its rows of the matrix, and its columns of a recomputed first layer."""
    adam: tl.constexpr = stage.adam
    update: tl.constexpr = stage.adam is not None
    k = stage.first_input + part * stage.tile.inputs + tl.arange(0, stage.tile.inputs)
    block = tl.arange(0, layout.block)
    gradient = tl.full((16, stage.tile.inputs), 0.0, tl.float32)
    # Every block of the batch must meet the weights as they were, so the update waits for the last.
    if layout.span > layout.block:
        for start in range(0, layout.span - layout.block, layout.block):
            dx = backward_strip(ctx, layout, stage, k, start + block, False)
            gradient = propagate(ctx, layout, stage, k, start + block, dx, gradient)
    last = layout.span - layout.block + block
    dx = backward_strip(ctx, layout, stage, k, last, update)
    gradient = propagate(ctx, layout, stage, k, last, dx, gradient)
    if stage.layer.first is not None:
        first: tl.constexpr = stage.layer.first
        i = tl.arange(0, 16)
        weights = ctx.networks + first.weights + i[:, None] * first.outputs + k[None, :]
        real = (i[:, None] <= first.inputs) & (k[None, :] < first.outputs)
        w, slots = tl.load(weights, real, 0.0), load_slots(adam, weights, real)
        adam_update(ctx, adam, step_size(ctx, adam), weights, real, w, slots, gradient)
