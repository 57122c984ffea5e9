package io.ringroute.internal.jdbc.text.parse;

/** Says why a text cannot be read for certain, in a clause that can follow "because". It never quotes a literal. */
public final class UnreadableException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final boolean lasting;

    public UnreadableException(String reason) {
        this(reason, true);
    }

    public UnreadableException(String reason, boolean lasting) {
        super(reason, null, false, false);
        this.lasting = lasting;
    }

    /** False if another attempt may succeed. */
    public boolean isLasting() {
        return lasting;
    }
}
