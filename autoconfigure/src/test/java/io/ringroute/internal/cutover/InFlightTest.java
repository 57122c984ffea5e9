package io.ringroute.internal.cutover;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class InFlightTest {

    private final InFlight<String> set = new InFlight<>();

    @Test
    void holdsMoreThanAThreadHasSlotsForAndLetsAnotherThreadRemoveThem() {
        List<String> items = IntStream.range(0, 100).mapToObj(i -> "item " + i).toList();
        List<Integer> places = items.stream().map(set::add).toList();
        assertThat(set.list()).containsExactlyInAnyOrderElementsOf(items);

        CompletableFuture.runAsync(() -> IntStream.range(1, 99).forEach(i -> set.remove(items.get(i), places.get(i))))
                .join();

        assertThat(set.list()).containsExactlyInAnyOrder("item 0", "item 99");
    }

    @Test
    void removingTwiceLeavesTheNextItemInThatPlaceAlone() {
        int place = set.add("first");
        set.remove("first", place);
        assertThat(set.add("second")).isEqualTo(place);

        set.remove("first", place);

        assertThat(set.list()).containsExactly("second");
    }
}
