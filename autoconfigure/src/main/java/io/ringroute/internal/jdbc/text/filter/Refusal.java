package io.ringroute.internal.jdbc.text.filter;

/** Why a statement cannot be limited, and what to do instead. */
final class Refusal extends RuntimeException {

    private static final long serialVersionUID = 1L;

    Refusal(String reason, String remedy) {
        super(
                reason + ". " + remedy
                        + ", or run it unfiltered in Partitions.acrossTenants(...) with onShard(...) inside.",
                null,
                false,
                false);
    }
}
