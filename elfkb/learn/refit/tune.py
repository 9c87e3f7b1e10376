import json, os
from types import SimpleNamespace

T = SimpleNamespace(
    pool=100,
    pool_moves=8,
    scouts=4,
    scan=16,
    scan_share=0.25,
    spares=8,
    floor=0.0,
    pairing=True,
    steps=2,
    growth=0.35,
    first=4,
    ridge=0.5,
    logit_ridge=0.05,
    val=0.15,
    polish=3,
    tol=1e-3,
    stream_ridge=1.0,
    cost=2.0,
    size0=10,
    power=1.0,
    exch=1.5,
    length=1.0,
    slack=0.0,
    trace=False,
)
