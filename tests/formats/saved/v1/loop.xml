<?xml version="1.0"?>
<net name="loop" version="11">
	<layers>
		<layer id="0" name="x" type="Parameter" version="opset1">
			<data shape="1,3,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x">
					<dim>1</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="start" type="Const" version="opset1">
			<data element_type="f32" shape="1,1,2" offset="0" size="8" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="loop" type="TensorIterator" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>1</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="y">
					<dim>1</dim>
					<dim>1</dim>
					<dim>2</dim>
				</port>
			</output>
			<port_map>
				<input axis="1" external_port_id="0" internal_layer_id="0" start="0" end="-1" stride="1" part_size="1" />
				<input external_port_id="1" internal_layer_id="1" />
				<output external_port_id="2" internal_layer_id="5" />
			</port_map>
			<back_edges>
				<edge from-layer="5" to-layer="1" />
			</back_edges>
			<body>
				<layers>
					<layer id="0" name="step" type="Parameter" version="opset1">
						<data shape="1,1,2" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="step">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="1" name="state" type="Parameter" version="opset1">
						<data shape="1,1,2" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="state">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="w" type="Const" version="opset1">
						<data element_type="f32" shape="2, 2" offset="8" size="16" />
						<output>
							<port id="0" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="3" name="inner" type="MatMul" version="opset1">
						<data transpose_a="false" transpose_b="false" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>2</dim>
								<dim>2</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="4" name="sum" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
							<port id="1" precision="FP32">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" names="next">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="5" name="next" type="Result" version="opset1" output_names="next">
						<input>
							<port id="0" precision="FP32">
								<dim>1</dim>
								<dim>1</dim>
								<dim>2</dim>
							</port>
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="0" from-port="0" to-layer="4" to-port="1" />
					<edge from-layer="1" from-port="0" to-layer="3" to-port="0" />
					<edge from-layer="2" from-port="0" to-layer="3" to-port="1" />
					<edge from-layer="3" from-port="2" to-layer="4" to-port="0" />
					<edge from-layer="4" from-port="2" to-layer="5" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="3" name="Result_12" type="Result" version="opset1" output_names="y">
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>1</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
		<edge from-layer="2" from-port="2" to-layer="3" to-port="0" />
	</edges>
</net>
