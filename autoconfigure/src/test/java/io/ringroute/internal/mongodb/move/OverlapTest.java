package io.ringroute.internal.mongodb.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.topology.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class OverlapTest {

    private final AtomicBoolean ended = new AtomicBoolean();

    private boolean slowRequest() {
        Threads.sleep(100);
        return ended.getAndSet(true);
    }

    @Test
    void answersReachTheCallingThreadInOrder() {
        Thread caller = Thread.currentThread();
        List<Object> answers = new ArrayList<>();
        try (Overlap overlap = new Overlap()) {
            Stream.of(1, 2, 3)
                    .forEach(number -> overlap.start(
                            () -> number, answer -> answers.add(List.of(answer, Thread.currentThread()))));
            overlap.finish();
        }
        assertThat(answers).containsExactly(List.of(1, caller), List.of(2, caller), List.of(3, caller));
    }

    @Test
    void aFailureIsThrownOnlyOnceTheOtherRequestsHaveEnded() {
        assertThatThrownBy(() -> {
                    try (Overlap overlap = new Overlap()) {
                        overlap.start(
                                () -> {
                                    throw new IllegalArgumentException("refused");
                                },
                                answer -> {});
                        overlap.start(this::slowRequest, answer -> {});
                        overlap.finish();
                    }
                })
                .hasMessage("refused");
        assertThat(ended).isTrue();
    }

    @Test
    void soIsAnInterrupt() {
        assertThatThrownBy(() -> {
                    try (Overlap overlap = new Overlap()) {
                        overlap.start(this::slowRequest, answer -> {});
                        Thread.currentThread().interrupt();
                        overlap.finish();
                    }
                })
                .isInstanceOf(CancellationException.class);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(ended).isTrue();
    }
}
