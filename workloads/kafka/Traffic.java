import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Keeps the broker at its argument busy. For each line "send SECONDS", it answers with the records that came back. */
public final class Traffic {
    private static final String TOPIC = "orders";
    private static final int RECORD_BYTES = 100;
    private static final int IN_FLIGHT = 100;

    private Traffic() {}

    public static void main(String[] args) throws Exception {
        var producer = new KafkaProducer<>(Map.of("bootstrap.servers", args[0], "linger.ms", 0, "batch.size", 1024),
                new ByteArraySerializer(), new ByteArraySerializer());
        var consumer = new KafkaConsumer<>(Map.of("bootstrap.servers", args[0]),
                new ByteArrayDeserializer(), new ByteArrayDeserializer());
        List<TopicPartition> partitions = producer.partitionsFor(TOPIC).stream()
                .map(each -> new TopicPartition(TOPIC, each.partition())).toList();
        consumer.assign(partitions);
        consumer.seekToBeginning(partitions);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("{\"ready\":1}");
        for (String line; (line = in.readLine()) != null; ) {
            long deadline = System.nanoTime() + Long.parseLong(line.split(" ")[1]) * 1_000_000_000L;
            long received = 0;
            while (System.nanoTime() - deadline < 0) {
                for (int i = 0; i < IN_FLIGHT; i++) producer.send(new ProducerRecord<>(TOPIC, new byte[RECORD_BYTES]));
                producer.flush();
                received += consumer.poll(Duration.ZERO).count();
            }
            System.out.println("{\"records\":" + received + "}");
        }
    }
}
