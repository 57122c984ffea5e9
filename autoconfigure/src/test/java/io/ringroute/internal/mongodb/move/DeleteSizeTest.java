package io.ringroute.internal.mongodb.move;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class DeleteSizeTest {

    private final DeleteSize size = new DeleteSize();

    private int after(int documents, int millis) {
        size.took(documents, Duration.ofMillis(millis));
        return size.next();
    }

    @Test
    void growsWhileDeletesAreQuickAndShrinksWhenTheyAreSlow() {
        assertThat(size.next()).isEqualTo(50);
        assertThat(after(50, 0)).isEqualTo(200);
        assertThat(after(200, 125)).isEqualTo(400);
        assertThat(after(3, 5)).as("a batch's remainder").isEqualTo(400);
        assertThat(after(400, 1000)).isEqualTo(100);
        assertThat(after(100, 60_000)).isEqualTo(10);
        assertThat(after(10, 1)).isEqualTo(40);
    }
}
