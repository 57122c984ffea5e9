package io.ringroute;

import java.util.List;

/**
 * A write over several shards failed part of the way. Positions count from 0 in the order of the batch, and each is in
 * exactly one of the three lists. For a single statement that ran on several shards the lists are empty, and the message
 * names the shards.
 */
public final class PartialWriteException extends RoutingException {

    private static final long serialVersionUID = 1L;

    /** Positions that were written. */
    private final List<Integer> written;

    /** Positions that were not written. */
    private final List<Integer> notWritten;

    /** Positions whose outcome is unknown. */
    private final List<Integer> inDoubt;

    /**
     * Creates the exception.
     *
     * @param message what was written, by shard
     * @param written the positions that were written
     * @param notWritten the positions that were not written
     * @param inDoubt the positions whose outcome is unknown
     * @param cause the first failure
     */
    public PartialWriteException(
            String message, List<Integer> written, List<Integer> notWritten, List<Integer> inDoubt, Throwable cause) {
        super(message, cause);
        this.written = List.copyOf(written);
        this.notWritten = List.copyOf(notWritten);
        this.inDoubt = List.copyOf(inDoubt);
    }

    /**
     * Lists what was written.
     *
     * @return positions in the batch, ascending
     */
    public List<Integer> getWritten() {
        return written;
    }

    /**
     * Lists what was not written, and is safe to send again.
     *
     * @return positions in the batch, ascending
     */
    public List<Integer> getNotWritten() {
        return notWritten;
    }

    /**
     * Lists what went to a shard that gave no answer. Read these back before sending them again.
     *
     * @return positions in the batch, ascending
     */
    public List<Integer> getInDoubt() {
        return inDoubt;
    }
}
