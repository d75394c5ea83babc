"""The options of the machine that the `data` commands train."""

from replica_solver.cli._options import bundle, option

learner_option = option("--learner", "NAME", "gp or svm.  [default: svm for two classes, else gp]")
kernel_option = option(
    "--kernel", "NAME", "rbf, linear, quadratic, poly:c0,c1,…, relu or relu-ntk.  [default: rbf]"
)
width_option = option("--l2", "WIDTH", "Of rbf: exp(−‖x − x′‖²/l2).  [default: 2 × the features]")
metric_option = option("--metric", "NAME", "squared, absolute or zero-one.  [default: by the task]")
seed_option = option("--seed", "SEED", "Of the random training sets.  [default: 0]")

machine_options = bundle(
    learner_option,
    kernel_option,
    width_option,
    option("--sigma2", "σ²", "A GP's noise variance, of the standardised target.  [default: 0.1]"),
    option("--C", "C", "An SVM's weight of the loss; inf is the hard margin.  [default: 1]"),
    metric_option,
)

theory_options = bundle(
    option("--scheme", "NAME", "How rows are drawn: subsample, bootstrap or paper.  [default: subsample]"),
    option("--rank", "RANK", "Of the kernel matrix in the theory.  [default: as accuracy needs]"),
)
