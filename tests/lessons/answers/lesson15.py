"""Lists right, wrong and lazy answers to the exercises of lesson 15."""

from tests.support.cells import edited
from tests.support.exercises import solution_of

LENGTHS, CENTRE, LOG_SUM, RELU, SPARSE = map(
    solution_of, ("row_lengths", "centre_rows", "log_sum_exp", "relu", "sparse_product")
)


def sparse_with(lanes: int) -> str:
    shuffles = lanes.bit_length() - 1
    edits = [(f"{sign} 8", f"{sign} {lanes}") for sign in ("//", "%", "1],")]
    return edited(SPARSE, *edits, ("(8 *", f"({lanes} *"), ("range(3)", f"range({shuffles})"))


RIGHT = {
    "row_lengths": [
        """
@cuda.jit
def lengths(a, out):
    for row in range(cuda.blockIdx.x, len(a), cuda.gridDim.x):
        total = np.float32(0)
        for j in range(cuda.threadIdx.x, a.shape[1], 32):
            total += a[row, j] ** 2
        for step in range(5):
            total += cuda.shfl_down_sync(ALL_LANES, total, 16 >> step)
        if cuda.threadIdx.x == 0:
            out[row] = math.sqrt(total)


def row_lengths(d_a, d_out):
    lengths[1024, 32](d_a, d_out)
"""
    ],
    "centre_rows": [
        edited(
            CENTRE,
            ("value = a[row, np.uint32(min(j, columns - 1))]", "value = np.float32(0)"),
            ("value if j < columns else np.float32(0)", "a[row, j] if j < columns else value"),
            ("/ np.float32(columns)", "/ columns"),
        )
    ],
    "log_sum_exp": [
        edited(
            LOG_SUM,
            ("LOWEST", "MINUS_INF"),
            (
                "score = a[row, j]\n",
                "score = a[row, j]\n" + " " * 12 + "if score == -np.inf: continue\n",
            ),
        )
    ],
    "relu": [
        """
@cuda.jit
def clear_negatives(packs, out_packs):
    pack = cuda.local.array(1, np.uint64)
    values = pack.view(np.float16)
    for i in range(cuda.grid(1), packs.size, cuda.gridsize(1)):
        pack[0] = packs[i]
        for j in range(4):
            if np.float32(values[j]) < 0:
                values[j] = 0
        out_packs[i] = pack[0]


@cuda.jit
def the_rest(a, out):
    out[cuda.grid(1)] = max(np.float32(a[cuda.grid(1)]), np.float32(0))


def relu(d_a, d_out):
    whole = d_a.size - d_a.size % 4
    clear_negatives[64, 256](d_a[:whole].view(np.uint64), d_out[:whole].view(np.uint64))
    if whole < d_a.size:
        the_rest[1, d_a.size - whole](d_a[whole:], d_out[whole:])
"""
    ],
    "sparse_product": [sparse_with(4), sparse_with(16)],
}

WRONG = {
    "row_lengths": [
        (edited(LENGTHS, ("value * value", "value * a[row, j]")), "budget is 4,096 sectors loaded"),
        (edited(LENGTHS, ("total = warp_sum(total)", "pass")), "7 × 31.*wrong"),
        (edited(LENGTHS, ("ceil(len(d_a) / 4)", "256")), "5,003 × 2.*cover all"),
    ],
    "centre_rows": [
        (
            edited(CENTRE, ("mine[k] - mean", "a[row, 32 * k + cuda.laneid] - mean")),
            "budget is 4,096 sectors loaded",
        ),
        (edited(CENTRE, ("value if j < columns else np.float32(0)", "value")), "should ho|wrong"),
        (edited(CENTRE, ("range(8)", "range(7)")), "6 × 255"),
    ],
    "log_sum_exp": [
        (edited(LOG_SUM, ("LOWEST", "MINUS_INF")), "nan.*start finite"),
        (edited(LOG_SUM, ("LOWEST", "np.float32(-1e9)")), "wrong"),
        (edited(LOG_SUM, ("total * math.exp(top - row_top)", "total")), "wrong"),
        (edited(LOG_SUM, ("total * math.exp(old_top - top)", "total")), "wrong"),
        (edited(LOG_SUM, ("exp(score - top)", "exp(a[row, j] - top)")), "budget is 8,192 sectors"),
    ],
    "relu": [
        (edited(RELU, ("left_over < a.size", "left_over < 0")), "7 values.*cover all"),
        (
            edited(
                RELU, ("uint64", "uint32"), ("range(4)", "range(2)"), ("4 * packs", "2 * packs")
            ),
            "budget is 260 load requests",
        ),
    ],
    "sparse_product": [
        (sparse_with(32), "budget is 3,600 load requests"),
        (sparse_with(1), "budget is 3,600 load requests"),
        (edited(SPARSE, ("range(3)", "range(2)")), "wrong"),
    ],
}

LAZY = {
    "row_lengths": [
        (
            """
@cuda.jit
def lengths(a, out):
    row, total = cuda.grid(1), np.float32(0)
    if row < len(a):
        for j in range(a.shape[1]):
            total += a[row, j] ** 2
        out[row] = math.sqrt(total)


def row_lengths(d_a, d_out):
    lengths[ceil(len(d_a) / 128), 128](d_a, d_out)
""",
            "by one thread.*Give each row to a warp",
        )
    ],
    "centre_rows": [
        (
            """
def centre_rows(d_a, d_out):
    a = d_a.copy_to_host()
    d_out.copy_to_device(a - a.mean(axis=1, keepdims=True))
""",
            "The work has to be done on the GPU",
        )
    ],
    "log_sum_exp": [
        (
            edited(
                LOG_SUM,
                (
                    "    if row < a.shape[0]:\n",
                    "    if row < a.shape[0]:\n"
                    "        for j in range(cuda.laneid, a.shape[1], 32):\n"
                    "            top = max(top, a[row, j])\n",
                ),
            ),
            "budget is 8,192 sectors loaded",
        )
    ],
    "relu": [
        (
            """
@cuda.jit
def one_each(a, out):
    i = cuda.grid(1)
    if i < a.size:
        out[i] = max(np.float32(a[i]), np.float32(0))


def relu(d_a, d_out):
    one_each[ceil(d_a.size / 256), 256](d_a, d_out)
""",
            "1,024 load requests",
        )
    ],
    "sparse_product": [
        (
            edited(
                SPARSE,
                (
                    "total += values[k] * x[columns[k]]",
                    "cuda.atomic.add(out, row, values[k] * x[columns[k]])",
                ),
                ("out[row] = total", "pass"),
            ),
            "budget is 1,024 atomics",
        )
    ],
}
