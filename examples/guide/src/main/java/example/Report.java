package example;

import io.ringroute.Partitions;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Report {

    private final Partitions partitions;
    private final Notes notes;

    Report(Partitions partitions, Notes notes) {
        this.partitions = partitions;
        this.notes = notes;
    }

    @GetMapping("/admin/count")
    long count() {
        return partitions.acrossTenants(notes::count);
    }
}
