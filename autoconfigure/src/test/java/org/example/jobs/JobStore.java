package org.example.jobs;

import java.util.concurrent.Executor;

/** Stands for a library with tables of its own. A test packs it into a jar, beside the script that creates them. */
public final class JobStore implements Executor {

    @Override
    public void execute(Runnable statement) {
        statement.run();
    }
}
