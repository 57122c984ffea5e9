package io.ringroute.internal.jdbc.text.parse;

/** Says why a text cannot be read for certain, in a clause that can follow "because". It never quotes a literal. */
public final class UnreadableException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    public UnreadableException(String reason) {
        super(reason, null, false, false);
    }
}
